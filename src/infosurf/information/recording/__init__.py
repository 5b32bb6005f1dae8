"""Users' NumPy models, recorded and then run at compiled speed.

`symbols` records what a model computes, and `programs` lists that as instructions. For a model that learns,
`tape` keeps a program for each thing that can happen to a player, and `replay` runs histories through them.
For one that has very many memories of plain numbers, `rich` takes those numbers as a program's constants.
"""
