"""Measuring searches and estimators against an exact surface."""
