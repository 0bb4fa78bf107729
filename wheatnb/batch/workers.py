"""Where the work runs: here, in worker processes, or on a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from itertools import islice
from typing import Any

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from wheatnb.errors import InputError, Stopped

Call = tuple[Any, ...]
Results = Iterator[tuple[Call, Any]]

WORKER_BYTES = 2 * 10**9
_IMAGES_TO_REPAY_A_WORKER = 5
_CLUSTER_WINDOW = 1000
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
#: On Linux, a worker then keeps the memory of one image for the next, which saves a tenth of its time.
_KEPT_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


def _stream(
    executor: Executor, function: Callable[..., Any], calls: Iterator[Call], window: int
) -> Iterator[tuple[Call, Future[Any]]]:
    """Finished calls, with at most `window` in flight so that memory stays flat."""
    running: dict[Future[Any], Call] = {}
    while True:
        for call in islice(calls, window - len(running)):
            try:
                running[executor.submit(function, *call)] = call
            except RuntimeError as error:  # the pool has just broken
                running[refused := Future[Any]()] = call
                refused.set_exception(error)
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            if future.exception():
                calls = iter(()) if isinstance(executor, ProcessPoolExecutor) else calls
            yield running.pop(future), future


def _end_with(parent: int) -> None:
    """Make this worker exit when its parent does. After a kill it would wait for ever, holding its memory."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _in_processes(function: Callable[..., Any], calls: Iterator[Call], jobs: int) -> Results:
    """Run on a pool. Calls in flight when a worker dies run again, each alone, to find the culprit."""
    threads = dict.fromkeys(_THREAD_LIMITS, str(max(1, joblib.cpu_count() // jobs)))

    def on_a_new_pool(some: Iterator[Call], size: int) -> Iterator[tuple[Call, Future[Any]]]:
        pool = ProcessPoolExecutor(
            size, env=threads | _KEPT_MEMORY, initializer=_end_with, initargs=(os.getpid(),)
        )
        try:
            yield from _stream(pool, function, some, 2 * size)
        finally:
            pool.shutdown(kill_workers=True)

    while True:
        suspects = []
        for call, future in on_a_new_pool(calls, jobs):
            if future.exception():
                suspects.append(call)
            else:
                yield call, future.result()
        for suspect in suspects:
            for call, future in on_a_new_pool(iter([suspect]), 1):
                yield call, None if future.exception() else future.result()
        if not suspects:
            return


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install it with: pip install distributed") from error
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address that it printed."
        ) from error


def _on_cluster(function: Callable[..., Any], calls: Iterator[Call], client: Any) -> Results:
    from distributed import KilledWorker

    with client:
        for call, future in _stream(client.get_executor(pure=False), function, calls, _CLUSTER_WINDOW):
            failure = future.exception()
            if failure and not isinstance(failure, KilledWorker):
                raise Stopped(
                    f"The cluster failed ({failure!r}). Finished images are kept; run again to resume."
                )
            yield call, None if failure else future.result()


def default_jobs(count: int) -> int:
    """One worker a core, as far as memory allows and `count` images repay starting them."""
    affordable = psutil.virtual_memory().available // WORKER_BYTES
    return max(1, min(joblib.cpu_count(), affordable, count // _IMAGES_TO_REPAY_A_WORKER))


def run_calls(
    function: Callable[..., Any], calls: Iterable[Call], jobs: int, scheduler: str | None
) -> Results:
    """Yield each call with ``function(*call)`` as it finishes, or with None if it kills its worker."""
    if scheduler:
        return _on_cluster(function, iter(calls), _connect(scheduler))
    if jobs > 1:
        return _in_processes(function, iter(calls), jobs)
    return ((call, function(*call)) for call in calls)
