"""The information surface over a grid of designs: computing it, and telling what it shows."""
