"""python docs/gallery/make.py: draws the gallery's pictures, and prints what its answers rest on."""

import tempfile
from pathlib import Path

import infosurf

HERE = Path(__file__).parent
for name in ("small", "public_goods", "centipede", "dilemma", "matrix", "bandit", "lottery"):
    with tempfile.TemporaryDirectory() as folder:
        surface = infosurf.grid(HERE.parents[1] / "jobs" / f"{name}.toml", folder)
    infosurf.plot_surface(surface).savefig(HERE / f"{name}.png", dpi=100)
    print(f"{name}\n{infosurf.summarise(surface)}\nLeast: {surface['information'].min():.4f}\n")
