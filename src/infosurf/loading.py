"""A quick start: imports that spare the garbage collector, and memory that is used again."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache


@contextmanager
def quick_imports() -> Iterator[None]:
    """Imports make many objects and no garbage, and looking for some takes a quarter of their time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def freeze_imports() -> None:
    """From now on, the collector looks only once at what imports have made. For processes of our own."""
    modules = 0

    def after_a_look(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "stop" and len(sys.modules) > modules:
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(after_a_look)


def reuse_freed_memory() -> None:
    """glibc hands freed arrays back to the system and faults them in again, which can double a job's time.

    It stops that for all that are smaller than the largest block that it has seen freed, up to 32 MB.
    """
    bytes(31 << 20)
