"""A folder of results: who may write to it, and the record from which a rerun resumes."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wheatnb.batch.task import Outcome, Task
from wheatnb.data.dataset import LABEL_FOLDERS, RUN_RECORD, Dataset
from wheatnb.data.files import PARTIAL, read_json, sha256, write_bytes, write_json
from wheatnb.errors import InputError

Record = dict[str, Any]


def _check_apart(out: Path, data: Dataset) -> None:
    """Refuse a folder in which results could be mixed up with inputs, or replace them."""
    inputs = [data.root / name for name in ("images", *LABEL_FOLDERS)]
    holds_inputs = out.is_relative_to(data.root) and any(
        data.path(image).is_relative_to(out) for image in data.images
    )
    ours = [out / name for name in ("overlays", *LABEL_FOLDERS)]
    if (
        out == data.root
        or holds_inputs
        or any(map(out.is_relative_to, inputs))
        or any(map(data.image_dir.is_relative_to, ours))
    ):
        raise InputError(
            f"{out} holds inputs, which are never written to. Choose a folder of its own for --out."
        )
    if not (out / RUN_RECORD).exists() and (
        taken := [p for p in (out / "images", *ours) if p.is_dir() and any(p.iterdir())]
    ):
        raise InputError(
            f"{taken[0]} was not made by wheatnb and is left alone. Choose a new folder for --out."
        )


class ResultFolder:
    """The files of one batch. An image is done once its record names its key and its files are intact."""

    def __init__(self, out: Path, task: Task) -> None:
        self.out, self.task = out, task
        self._records = out / ".wheatnb" / "records"

    @contextmanager
    def claimed(self, data: Dataset) -> Iterator[None]:
        """Hold the folder for this run alone, clearing what a killed run left half written."""
        _check_apart(self.out, data)
        self._records.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._records.parent / "lock").acquire(timeout=0)
        except Timeout as error:
            raise InputError(
                f"Another run is writing to {self.out}. Wait for it, or choose another --out."
            ) from error
        with lock:
            main = next(iter(self.task.tables))
            if (self.out / RUN_RECORD).exists() and (
                other := read_json(self.out / RUN_RECORD).get("table")
            ) != main:
                raise InputError(f"{self.out} holds the results in {other}. Choose another folder for --out.")
            for folder in (".wheatnb", "overlays", *LABEL_FOLDERS):
                for partial in [*(self.out / folder).rglob(f"{PARTIAL}*"), *self.out.glob(f"{PARTIAL}*")]:
                    partial.unlink()
            yield

    def _record_path(self, image: str) -> Path:
        return self._records / f"{hashlib.sha256(os.fsencode(image)).hexdigest()[:32]}.json"

    def _read(self, path: Path) -> Record:
        try:
            return json.loads(path.read_bytes())
        except (FileNotFoundError, ValueError):
            return {"files": {}}

    def finished(self, image: str, key: str) -> Record | None:
        """The record of `image` if it was made under `key` and all its files are as they were written."""
        record = self._read(self._record_path(image))
        files = ((self.out / name, checksum) for name, checksum in record["files"].items())
        intact = record.get("key") == key and all(
            path.is_file() and sha256(path) == checksum for path, checksum in files
        )
        return record if intact else None

    def _delete(self, names: set[str]) -> None:
        for path in (self.out / name for name in names):
            if path.resolve().is_relative_to(self.out) and not self.task.is_users(path):
                path.unlink(missing_ok=True)

    def store(self, data: Dataset, image: str, key: str, outcome: Outcome) -> Record:
        """Replace the files of `image`. A failure is recorded without its key, so that it is tried again."""
        path = self._record_path(image)
        self._delete(set(self._read(path)["files"]) - set(outcome.files))
        record = {
            "image": image,
            "image_dir": data.image_dir,
            "key": None if outcome.failed else key,
            "files": {name: hashlib.sha256(content).hexdigest() for name, content in outcome.files.items()},
            "rows": outcome.rows,
        }
        write_json(path, record)  # first, so that no file is ever left without a record
        for name, content in outcome.files.items():
            if not self.task.is_users(self.out / name):
                write_bytes(self.out / name, content)
        return self._read(path)

    def forget_removed(self, data: Dataset) -> None:
        """Delete the results of images that have left the image folder."""
        for path in set(self._records.glob("*.json")) - set(map(self._record_path, data.images)):
            record = self._read(path)
            if record.get("image_dir") == str(data.image_dir) and not data.path(record["image"]).exists():
                self._delete(set(record["files"]))
                path.unlink()
