"""Stand-ins for arrays, which record the arithmetic that is done with them."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_INSTRUCTIONS = {
    *("add", "subtract", "multiply", "divide", "negative", "absolute", "sqrt", "exp", "log", "floor", "rint"),
    *("maximum", "minimum", "less", "less_equal", "equal", "not_equal", "where"),
}
"""What `kernels.machine` can compile, under NumPy's names. Truth is 1 or 0."""


class Unrecordable(Exception):
    """The text is a clause that says what the model did."""


class Symbol(NDArrayOperatorsMixin):
    """The result of an `operation` on symbols and numbers; or "load", with the number of an input."""

    __slots__ = ("operation", "operands")
    ndim = 0

    def __init__(self, operation: str, *operands: Any) -> None:
        self.operation, self.operands = operation, operands

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)  # That is `a += b`, whose result takes the place of a.
        name = ufunc.__name__
        if method == "__call__" and not options:
            return apply(name, *inputs)
        if method == "reduce" and isinstance(inputs[0], Stack) and options.get("axis", 0) == 0:
            return reduce(lambda a, b: apply(name, a, b), inputs[0])
        raise Unrecordable(f"it uses np.{name}.{method} with {', '.join(options) or 'an array'}")

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        if function.__name__ not in _FUNCTIONS:
            raise Unrecordable(f"it uses np.{function.__name__}")
        return _FUNCTIONS[function.__name__](*arguments, **options)

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise Unrecordable(
            "it puts values that depend on parameters in a list or an index, in place of np.stack"
        )

    def __bool__(self) -> bool:
        raise Unrecordable("it tests a value that depends on parameters with `if`, in place of np.where")

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS:
            return lambda *arguments, **options: _FUNCTIONS[name](self, *arguments, **options)
        raise AttributeError(name) if name.startswith("_") else Unrecordable(f"it uses an array's `{name}`")


class Stack(Symbol):
    """What np.stack makes: an array whose first axis runs over `operands`."""

    __slots__ = ()
    ndim = 1

    def __init__(self, parts: Sequence[Any]) -> None:
        super().__init__("stack", *parts)

    def __len__(self) -> int:
        return len(self.operands)

    def __getitem__(self, at: int | slice) -> Any:
        return Stack(self.operands[at]) if isinstance(at, slice) else self.operands[at]

    def __setitem__(self, at: int, value: Any) -> None:
        parts = list(self.operands)
        parts[at] = value
        self.operands = tuple(parts)


def apply(name: str, *inputs: Any) -> Any:
    """A NumPy function of symbols and numbers."""
    if stacks := [len(own) for own in inputs if isinstance(own, Stack)]:
        columns = [own if isinstance(own, Stack) else [own] * stacks[0] for own in inputs]
        return Stack([apply(name, *own) for own in zip(*columns, strict=True)])
    if any(not isinstance(own, Symbol) and np.ndim(own) for own in inputs):
        raise Unrecordable("it mixes parameters with an array of its own")
    if not any(isinstance(own, Symbol) for own in inputs):
        return getattr(np, name)(*inputs)
    if name in _SPELT_OUT:
        return _SPELT_OUT[name](*inputs)
    if name not in _INSTRUCTIONS:
        raise Unrecordable(f"it uses {name}")
    if name in ("add", "multiply"):  # A sum begins with 0, and a weight is often 1.
        others = [own for own in inputs if type(own) is not int or own != (0 if name == "add" else 1)]
        if len(others) == 1:
            return others[0]
    return _as_logit(*inputs) if name == "divide" else Symbol(name, *inputs)


def _as_logit(numerator: Any, denominator: Any) -> Symbol:
    """exp(a) / Σ exp(b) is 1 / (1 + Σ exp(b - a) over the other b): one exponential less, and no maximum."""
    terms, waiting = [], [denominator]
    while waiting:
        term = waiting.pop()
        if _is(term, "add"):
            waiting += term.operands
        else:
            terms.append(term)
    others = [term for term in terms if term is not numerator]
    if not (others and len(others) == len(terms) - 1 and all(_is(term, "exp") for term in terms)):
        return Symbol("divide", numerator, denominator)
    scores = [term.operands[0] for term in (numerator, *others)]
    if all(_is(score, "subtract") and score.operands[1] is scores[0].operands[1] for score in scores):
        scores = [score.operands[0] for score in scores]
    return Symbol("divide", 1, sum(apply("exp", score - scores[0]) for score in scores[1:]) + 1)


def _is(thing: Any, operation: str) -> bool:
    return isinstance(thing, Symbol) and thing.operation == operation


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(exponent, Symbol) and exponent in (1, 2, 3, 4):
        return math.prod([base] * int(exponent))
    return apply("where", exponent == 0, 1.0, apply("exp", exponent * apply("log", base)))


def _log_add_exp(a: Any, b: Any) -> Any:
    return apply("maximum", a, b) + apply("log", 1 + apply("exp", -abs(a - b)))


def _along_the_stack(name: str) -> Callable[..., Any]:
    def reduced(stack: Any, axis: int | None = None, keepdims: bool = False) -> Any:
        if not isinstance(stack, Stack) or axis != 0:
            raise Unrecordable("it sums or compares across parameter points, and not along axis 0 of a stack")
        return reduce(lambda a, b: apply(name, a, b), stack)

    return reduced


def _as_float(symbol: Symbol, kind: Any) -> Symbol:
    if np.dtype(kind) != float:
        raise Unrecordable(f"it converts values that depend on parameters to {np.dtype(kind)}")
    return symbol


_SPELT_OUT: dict[str, Any] = {
    "power": _power,
    "logaddexp": _log_add_exp,
    "positive": lambda x: x,
    "fabs": abs,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "exp2": lambda x: apply("exp", x * math.log(2)),
    "log2": lambda x: apply("log", x) / math.log(2),
    "log10": lambda x: apply("log", x) / math.log(10),
    "log1p": lambda x: apply("log", 1 + x),
    "expm1": lambda x: apply("exp", x) - 1,
    "expit": lambda x: 1 / (1 + apply("exp", -x)),
    "tanh": lambda x: 2 / (1 + apply("exp", -2 * x)) - 1,
    "ceil": lambda x: -apply("floor", -x),
    "sign": lambda x: (x > 0) - (x < 0),
    "greater": lambda a, b: apply("less", b, a),
    "greater_equal": lambda a, b: apply("less_equal", b, a),
    "logical_and": lambda a, b: apply("where", a, b != 0, 0.0),
    "logical_or": lambda a, b: apply("where", a, 1.0, b != 0),
    "logical_not": lambda x: x == 0,
}
_SPELT_OUT |= {f"bitwise_{name}": _SPELT_OUT[f"logical_{name}"] for name in ("and", "or")}
_SPELT_OUT["invert"] = _SPELT_OUT["logical_not"]
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": lambda *inputs: apply("where", *inputs),
    "clip": lambda x, min=None, max=None: apply(
        "minimum", apply("maximum", x, -math.inf if min is None else min), math.inf if max is None else max
    ),
    "stack": Stack,
    "ndim": lambda x: x.ndim,
    "copy": lambda x: Stack(x.operands) if isinstance(x, Stack) else x,
    "astype": _as_float,
    "zeros_like": lambda x: 0.0 * (x == 0),
    "ones_like": lambda x: 0.0 * (x == 0) + 1.0,
    "full_like": lambda x, value: 0.0 * (x == 0) + value,
    "sum": _along_the_stack("add"),
    "prod": _along_the_stack("multiply"),
    "max": _along_the_stack("maximum"),
    "min": _along_the_stack("minimum"),
    "mean": lambda stack, axis=None: _along_the_stack("add")(stack, axis) / len(stack),
}
_METHODS = ("clip", "copy", "astype", "sum", "prod", "max", "min", "mean")
