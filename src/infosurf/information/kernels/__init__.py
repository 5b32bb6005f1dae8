"""Compiled loops over plain arrays. Their callers check the input; no kernel knows a game or model."""

import numba

# NumPy's error model drops the checks for division by zero, which would stop loops from vectorising.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
