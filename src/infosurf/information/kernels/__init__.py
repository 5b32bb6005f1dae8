"""Compiled loops over plain arrays. Their callers check the input; no kernel knows a game or model."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core.codegen import get_host_cpu_features

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
FEATURES = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
_BUILD = hashlib.sha256(_SOURCES + (binding.get_host_cpu_name() + FEATURES).encode()).hexdigest()
HAS_AVX512 = "+avx512f" in FEATURES


def kernel(function: Callable[..., Any], variant: str = "") -> Any:
    """Compile on first use, and keep the result on disk. Call each kernel with one set of types only.

    numba numbers the entries of a function's cache, so workers that compile different entries at once
    can mix them up; and it overlooks edits to the other files that a function calls into. A name of
    its own for each processor, variant and state of this folder leaves one entry to a cache.
    """
    function.__qualname__ += "_" + hashlib.sha256((_BUILD + variant).encode()).hexdigest()[:12]
    # NumPy's error model drops the checks for division by zero, which stop loops from vectorising.
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)


inlined = numba.njit(inline="always", error_model="numpy")
"""For helpers of inner loops. Pass them no arrays: numba may count references to those, at 10 ns a call."""
