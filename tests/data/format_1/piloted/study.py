from pathlib import Path


def piloted(role, A):
    lean = float(Path("pilot.txt").read_text())
    return {"go" if role == "red" else "left": lean * 2 / A}
