def coin(role, epsilon):
    return {"go" if role == "red" else "left": 0.5 + epsilon / 2}
