"""CSV and Excel tables: read as people save them, written so that text stays text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from wheatnb.data.cells import decimal_mark, to_dates, to_numbers
from wheatnb.data.files import PathLike, atomic_path, read_bytes, read_text, write_bytes
from wheatnb.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_TABLE_BYTES = 200_000_000

_SYNONYMS = {
    "image": ("file", "filename", "file_name", "image_name", "photo"),
    "plot": ("plot_id", "plotid", "plot_no", "plot_number", "plot_name"),
}
_FORMULA = r"[=+\-@\t\r](?![\d.]*$)"

Rows = list[list[str]]


def column_name(header: str) -> str:
    """A header in lower case with underscores: ``" Plot ID"`` gives ``plot_id``."""
    return re.sub(r"[\W_]+", "_", header.casefold()).strip("_")


def _names(row: list[str]) -> list[str]:
    names = [column_name(cell) for cell in row]
    for name, synonyms in _SYNONYMS.items():
        if name not in names and (found := next((s for s in synonyms if s in names), None)):
            names[names.index(found)] = name
    return names


def _cell_text(cell: Any) -> str:
    """An Excel cell as the text that it shows."""
    value = cell.value
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)


def _excel_sheets(path: Path) -> Iterator[tuple[str, Rows]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(read_bytes(path)), data_only=True)
    except (BadZipFile, KeyError) as error:
        raise InputError(f"{path.name} is not an .xlsx workbook. Save it as .xlsx or CSV.") from error
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        rows = [[_cell_text(cell) for cell in row] for row in sheet.iter_rows()]
        for merged in (cells for cells in sheet.merged_cells.ranges if cells.min_col == cells.max_col):
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
        yield "", rows


def _csv_readings(path: Path) -> list[tuple[str, Rows]]:
    """The file split by each usual separator, the one that gives the most regular table first."""

    def regularity(rows: Rows) -> tuple[int, int]:
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    text = re.sub(r"\Asep=.\s*\n", "", read_text(path))
    try:
        readings = [
            (mark, list(csv.reader(io.StringIO(text, newline=""), delimiter=mark, skipinitialspace=True)))
            for mark in ",;\t|"
        ]
    except csv.Error as error:
        raise InputError(f"{path.name} is not a table ({error}). Save it as CSV or .xlsx.") from error
    return sorted(readings, key=lambda reading: regularity(reading[1]), reverse=True)


def _header_index(rows: Rows, required: set[str], any_of: set[str]) -> int | None:
    """The header: the fullest row that names the wanted columns, else the first as full as most rows."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = Counter(filled).most_common(1)[0][0] if rows else 0
    headers = [set(_names(row)) for row in rows[:50]]
    named = [i for i, names in enumerate(headers) if required <= names and (any_of & names or not any_of)]
    if required or any_of:
        return max(named, key=filled.__getitem__, default=None)
    return next((i for i in named if filled[i] >= usual), None)


def _frame(path: Path, header: list[str], body: Rows) -> pd.DataFrame:
    names = _names(header)
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path.name} has two columns named '{repeated[0]}'. Rename or delete one.")
    if path.suffix.lower() != ".xlsx" and (
        long := next((row for row in body if any(row[len(names) :])), None)
    ):
        raise InputError(
            f"{path.name}: the row starting '{long[0]}' has more cells than the header. "
            "Put quotes around cells that hold the separator."
        )
    body = [row + [""] * (len(names) - len(row)) for row in body if row != header]
    cells = {name: [row[i] or None for row in body] for i, name in enumerate(names) if name}
    frame = pd.DataFrame(cells, dtype="str")
    frame.attrs = {"source": path.name, "decimal": decimal_mark({cell for row in body for cell in row})}
    return frame


def read_table(
    path: PathLike,
    required: Iterable[str] = (),
    numbers: Iterable[str] = (),
    dates: Iterable[str] = (),
    *,
    any_of: Iterable[str] = (),
    date_order: str | None = None,
) -> pd.DataFrame:
    """Read a CSV or Excel table, whatever its separator, title rows and empty rows.

    Parameters
    ----------
    required, any_of : names
        Columns of which all, or at least one, must be there. Headers are read by `column_name`.
    numbers, dates : names
        Columns to convert where present. All others stay text, so that plot ``007`` keeps its zeros.
    date_order : {"dmy", "mdy"}, optional
        For dates such as 03/06/2020.
    """
    path, needed, options = Path(path), set(required), set(any_of)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path.name} is in a format that is not read. Save it as .xlsx or CSV.")
    if path.is_file() and path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path.name} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table.")
    for separator, reading in _excel_sheets(path) if path.suffix.lower() == ".xlsx" else _csv_readings(path):
        rows = [[re.sub(f"^'(?={_FORMULA})", "", cell.strip()) for cell in row] for row in reading]
        rows = [row for row in rows if any(row)]
        if (index := _header_index(rows, needed, options)) is not None:
            frame = _frame(path, rows[index], rows[index + 1 :])
            frame.attrs |= {"separator": separator, "date_order": date_order}
            break
    else:
        wanted = " and ".join(filter(None, [*sorted(needed), " or ".join(sorted(options))]))
        raise InputError(
            f"{path.name} has no header row that names {wanted or 'its columns'}. Add one above the data."
        )
    for convert, names in ((to_numbers, numbers), (to_dates, dates)):
        for name in frame.columns.intersection(list(names)):
            frame[name] = convert(frame[name])
    return frame


def find_table(folder: Path, stem: str) -> Path | None:
    """The table called `stem` in `folder`, in any letter case and any format that is read."""
    names = {stem + suffix for suffix in TABLE_SUFFIXES}
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if len(found) > 1:
        raise InputError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell


def write_table(path: PathLike, frame: pd.DataFrame) -> None:
    """Save a CSV that Excel opens as UTF-8. Text that would run as a formula gets a leading apostrophe."""
    frame = frame.rename(columns=_as_text)
    for name in frame.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        frame[name] = frame[name].map(_as_text)
    write_bytes(path, frame.to_csv(index=False, lineterminator="\n").encode("utf-8-sig"))


def write_workbook(path: PathLike, sheets: Mapping[str, pd.DataFrame]) -> None:
    """Save tables as the sheets of an Excel workbook, in which no text becomes a formula or a link."""
    with atomic_path(path) as temporary, pd.ExcelWriter(temporary, engine="xlsxwriter") as writer:
        for name, frame in sheets.items():
            sheet = writer.book.add_worksheet(name)
            sheet.add_write_handler(
                str,
                lambda s, row, column, text, *style: (
                    s.write_string(row, column, text, *style) if text else None
                ),
            )
            frame.to_excel(writer, sheet_name=name, index=False, freeze_panes=(1, 0))
            sheet.autofit()
