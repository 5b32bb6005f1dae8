"""Choosing each next trial while an experiment runs, for the most information per unit of cost."""
