"""Scoring models whose memory depends on parameters.

`symbols` records what a model's NumPy code computes, `programs` lists that as instructions, `tape` keeps a
program for each thing that can happen to a player, and `replay` runs players' histories through them.
"""
