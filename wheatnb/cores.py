"""Share the processor's cores among small pieces of work."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import joblib

Item = TypeVar("Item")
Result = TypeVar("Result")
_ALONE = ContextVar("alone", default=False)  # true in the threads of `side_by_side`


def free_cores() -> int:
    """How many cores the caller may use: one under `side_by_side`, else ``$OMP_NUM_THREADS``, else all."""
    limit = "1" if _ALONE.get() else os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdigit() and int(limit) else _all_cores()


@cache
def _all_cores() -> int:
    return int(joblib.cpu_count(only_physical_cores=True))


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `function` to each item in threads, each on one core, and keep the order."""
    threads = min(free_cores(), len(items))
    if threads < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(threads, initializer=_ALONE.set, initargs=(True,)) as pool:
        return list(pool.map(function, items))
