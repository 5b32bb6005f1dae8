"""Adaptive experiments over HTTP: `serve` and `export`."""
