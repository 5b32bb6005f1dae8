"""Timings. `python -m benchmarks` runs them all, and rewrites their tables in docs/benchmarks.md."""
