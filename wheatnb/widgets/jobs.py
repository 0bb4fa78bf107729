"""Work that runs beside the kernel, so that widgets go on answering and can cancel it."""

import threading
from collections.abc import Callable

Progress = Callable[[float], None]
"""Takes the share done, and raises `Cancelled` if the work is no longer wanted."""
Job = Callable[[Progress], None]


class Cancelled(Exception):
    """Stops a job at its next report of progress."""


class Worker:
    """Runs one job at a time. Of those that wait, only the newest is run.

    Parameters
    ----------
    threaded : bool
        If false, `submit` runs the job itself and lets its errors through.
    report : callable, optional
        Given the progress of a job that is still wanted.
    """

    def __init__(self, threaded: bool, report: Progress | None = None) -> None:
        self._threaded, self._report = threaded, report
        self._lock = threading.Lock()
        self._waiting: Job | None = None
        self._thread: threading.Thread | None = None
        self._cancels = 0

    def submit(self, job: Job) -> None:
        """Run `job` when the current one has ended."""
        if not self._threaded:
            return self._run(job, self._cancels)
        with self._lock:
            self._waiting = job
            if self._thread is None:
                self._thread = threading.Thread(target=self._drain, daemon=True)
                self._thread.start()

    def cancel(self) -> None:
        """Drop the waiting job, and stop the running one at its next step."""
        with self._lock:
            self._waiting, self._cancels = None, self._cancels + 1

    def wait(self) -> None:
        """Return when nothing is left to run."""
        while thread := self._thread:
            thread.join()

    def _run(self, job: Job, cancels: int) -> None:
        def progress(share: float) -> None:
            if cancels != self._cancels:
                raise Cancelled
            if self._report:
                self._report(share)

        try:
            job(progress)
        except Cancelled:
            return

    def _drain(self) -> None:
        while True:
            with self._lock:
                job, self._waiting, cancels = self._waiting, None, self._cancels
                if job is None:
                    self._thread = None
                    return
            try:
                self._run(job, cancels)
            except Exception as error:  # One failed job must not end all later ones.
                threading.excepthook(
                    threading.ExceptHookArgs((type(error), error, error.__traceback__, None))
                )
