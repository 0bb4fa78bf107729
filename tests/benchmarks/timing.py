"""Time a function or a command in a process of its own, and record its peak memory.

A fresh process keeps one library's thread settings and caches from helping or harming the other side.
"""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil
from joblib.externals.loky import ProcessPoolExecutor, get_reusable_executor

#: With these, PyTorch uses AVX2 and no bfloat16, as on most laptops. ONNX Runtime has no such switch.
OLDER_PROCESSOR = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


@dataclass
class Timing:
    seconds: float = 0.0
    peak_mb: float = 0.0
    result: Any = None


@contextmanager
def _watching(pid, timing):
    """Keep the largest resident memory of a process and its children together in `timing`."""
    done = threading.Event()

    def watch():
        family, turn = [], 0
        while not done.wait(0.02):
            with suppress(psutil.Error):
                if turn % 10 == 0:
                    family = [process := psutil.Process(pid), *process.children(recursive=True)]
                turn += 1
                timing.peak_mb = max(timing.peak_mb, sum(p.memory_info().rss for p in family) / 1e6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _repeat(work, warm, repeats):
    timing, seconds = Timing(), []
    if warm:
        warm()
    with _watching(psutil.Process().pid, timing):
        for _ in range(repeats):
            start = time.perf_counter()
            timing.result = work()
            seconds.append(time.perf_counter() - start)
        time.sleep(0.05)
    timing.seconds = min(seconds)
    get_reusable_executor().shutdown(kill_workers=True)
    return timing


def timed(work, repeats=1, warm=None):
    """The least time of some calls of `work`, after one of `warm` that pays for imports and workers."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_repeat, work, warm, repeats).result()


def python(*arguments, cores=None):
    """The time of a whole Python command, start-up included; with `cores`, pinned to that many."""
    timing, start = Timing(), time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        if cores:
            process.cpu_affinity(process.cpu_affinity()[:cores])
        with _watching(process.pid, timing):
            timing.result, errors = process.communicate()
            timing.seconds = time.perf_counter() - start
    assert process.returncode == 0, errors
    return timing


def wheatnb(*arguments, cores=None):
    return python("-m", "wheatnb", *arguments, cores=cores)
