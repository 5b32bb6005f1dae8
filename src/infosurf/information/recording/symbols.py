"""Stand-ins for arrays, which record the arithmetic that is done with them."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial, reduce
from operator import attrgetter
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

    def __getitem__(self, at: Any) -> Any:
        if at != ():
            raise Unrecordable("it indexes a value that depends on parameters")
        return self

    def __bool__(self) -> bool:
        raise Unrecordable("it tests a value that depends on parameters with `if`, in place of np.where")

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS:
            return lambda *arguments, **options: _FUNCTIONS[name](self, *arguments, **options)
        raise AttributeError(name) if name.startswith("_") else Unrecordable(f"it uses an array's `{name}`")


class Given(Symbol):
    """A number that is the same at all points, but differs between uses: the one at `place` in a memory."""

    __slots__ = ("place",)

    def __init__(self, place: int) -> None:
        super().__init__("given")
        self.place = place


class Shared(Symbol):
    """One whose plain arithmetic gives the very same symbol again, at the cost of a look-up."""

    __slots__ = ("_results",)

    def __init__(self, operation: str, *operands: Any) -> None:
        super().__init__(operation, *operands)
        self._results: dict[tuple[str, bool, Any], Shared] = {}

    def _with(self, name: str, is_second: bool, other: Any) -> Any:
        if (key := identity_of(other)) is None:
            return apply(name, *((other, self) if is_second else (self, other)))
        if (result := self._results.get((name, is_second, key))) is None:
            result = self._results[name, is_second, key] = Shared(
                name, *((other, self) if is_second else (self, other))
            )
        return result


def identity_of(value: Any) -> Hashable:
    """Equal for equal numbers, and for one `Shared` symbol. It is None for anything else."""
    return (id(value),) if type(value) is Shared else value if type(value) in (int, float) else None


def _operator(name: str, is_second: bool) -> Callable[[Shared, Any], Any]:
    return lambda self, other: self._with(name, is_second, other)


for _method, _name in (("add", "add"), ("sub", "subtract"), ("mul", "multiply"), ("truediv", "divide")):
    setattr(Shared, f"__{_method}__", _operator(_name, False))
    setattr(Shared, f"__r{_method}__", _operator(_name, True))


class Stack(Symbol):
    """What np.stack makes: an array whose first axis runs over `operands`."""

    __slots__ = ()
    ndim = 1

    def __init__(self, parts: Sequence[Any]) -> None:
        super().__init__("stack", *parts)

    def __len__(self) -> int:
        return len(self.operands)

    def __getitem__(self, at: Any) -> Any:
        if at == ():
            return self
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
    return Symbol(name, *inputs)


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


def _log(x: Any, base: float) -> Any:
    return np.log(x) / math.log(base)


def _tanh(x: Any) -> Any:
    return 2 * _logistic(2 * x) - 1


def _logistic(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _swapped(name: str, first: Any, second: Any) -> Any:
    return apply(name, second, first)


def _after(outer: Callable[[Any], Any], inner: Callable[[Any], Any], x: Any) -> Any:
    return outer(inner(x))


def _clipped(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else apply("maximum", x, min)
    return x if max is None else apply("minimum", x, max)


def _copied(x: Symbol) -> Symbol:
    return Stack(x.operands) if isinstance(x, Stack) else x


def _filled(x: Any, fill_value: Any) -> Any:
    return np.where(x == 0, fill_value, fill_value)


def _mean(stack: Any, axis: int | None = None, keepdims: bool = False) -> Any:
    return _along_the_stack("add")(stack, axis) / len(stack)


def _ceiling(x: Any) -> Any:
    return -np.floor(-x)


def _sign(x: Any) -> Any:
    return np.where(x > 0, 1.0, np.where(x < 0, -1.0, 0.0))


def _both(first: Any, second: Any) -> Any:
    return np.where(first, second != 0, 0.0)


def _either(first: Any, second: Any) -> Any:
    return np.where(first, 1.0, second != 0)


_SPELT_OUT: dict[str, Callable[..., Any]] = {
    "power": _power,
    "logaddexp": _log_add_exp,
    "positive": np.copy,
    "fabs": abs,
    "square": partial(_power, exponent=2),
    "reciprocal": partial(np.divide, 1),
    "exp2": partial(_power, 2.0),
    "log2": partial(_log, base=2),
    "log10": partial(_log, base=10),
    "log1p": partial(_after, np.log, partial(np.add, 1.0)),
    "expm1": partial(_after, partial(np.add, -1.0), np.exp),
    "expit": _logistic,
    "tanh": _tanh,
    "ceil": _ceiling,
    "sign": _sign,
    "greater": partial(_swapped, "less"),
    "greater_equal": partial(_swapped, "less_equal"),
    "logical_and": _both,
    "logical_or": _either,
    "logical_not": partial(np.equal, 0),
}
_SPELT_OUT |= {f"bitwise_{name}": _SPELT_OUT[f"logical_{name}"] for name in ("and", "or")}
_SPELT_OUT["invert"] = _SPELT_OUT["logical_not"]
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": partial(apply, "where"),
    "clip": _clipped,
    "stack": Stack,
    "ndim": attrgetter("ndim"),
    "copy": _copied,
    "astype": _as_float,
    "zeros_like": partial(_filled, fill_value=0.0),
    "ones_like": partial(_filled, fill_value=1.0),
    "full_like": _filled,
    "sum": _along_the_stack("add"),
    "prod": _along_the_stack("multiply"),
    "max": _along_the_stack("maximum"),
    "min": _along_the_stack("minimum"),
    "mean": _mean,
}
_METHODS = ("clip", "copy", "astype", "sum", "prod", "max", "min", "mean")
