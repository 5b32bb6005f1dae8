"""Cutting a job into blocks, computing one, storing it, and putting the blocks together."""
