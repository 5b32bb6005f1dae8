"""Numbers for people to read."""


def readable(value: float, error: float = 0.0) -> str:
    """Four decimals, or three digits of a small number; and its error, if it has one.

    >>> readable(1.58881), readable(5.4321e-14), readable(0.25, 0.0035)
    ('1.5888', '5.43e-14', '0.2500 ± 0.0035')
    """
    return f"{_digits(value)} ± {_digits(error)}" if error > 0 else _digits(value)


def _digits(value: float) -> str:
    return f"{value:.3g}" if 0 < abs(value) < 0.001 else f"{value:.4f}"
