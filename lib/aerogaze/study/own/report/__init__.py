"""The report of a study. Each section shows what an analysis returned, and words it."""
