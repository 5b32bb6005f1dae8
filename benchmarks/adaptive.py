"""An adaptive trial beside ADOpy and questplus."""

import sys

from benchmarks.harness import ROOT, peer_python, process, table

SIZES = {"large": ("120 designs × 40,000 points, 40 trials", 40), "small": ("21 × 204, 300 trials", 300)}


def run(folder, baseline):
    pythons = {"infosurf": sys.executable, "adopy": peer_python("adopy"), "questplus": peer_python("current")}
    rows = []
    for size, (label, trials) in SIZES.items():
        script = ROOT / "benchmarks" / "peers" / "trials.py"
        costs = {tool: process(python, script, tool, size, trials) for tool, python in pythons.items()}
        for about in ("threshold", "threshold slope"):
            name = f"infosurf, about {about.replace(' ', ' and ')}"
            costs[name] = process(sys.executable, script, "infosurf", size, trials, about)
        peer = float(costs["questplus"].output)
        rows += [
            [label, tool, 1e3 * float(c.output), peer / float(c.output), c.megabytes]
            for tool, c in costs.items()
        ]
    yield table(["grid", "tool", "a trial (ms)", "times as fast as questplus", "memory (MB)"], rows)
