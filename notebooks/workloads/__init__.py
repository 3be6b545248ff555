"""The workloads and peers of benchmarks.ipynb. Each module's `rows` yields its results."""
