"""Code that serves one numbered notebook, and would not teach much in its cells."""
