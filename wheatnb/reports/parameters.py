"""A notebook's parameters, and checking the ones that a user gives."""

import ast
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from wheatnb.data.files import read_json
from wheatnb.errors import InputError, refuse_unknown


class Typed(str):
    """A value as typed on a command line; the parameter's default decides whether it is text."""


def literals(source: str) -> dict[str, Any]:
    """The values that a cell assigns; SyntaxError or ValueError if one is not a literal."""
    values = {}
    for line in ast.parse(source).body:
        if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
            target = line.targets[0] if isinstance(line, ast.Assign) else line.target
            values[ast.unparse(target)] = ast.literal_eval(line.value)
    return values


def declared(notebook: Path) -> dict[str, Any]:
    """The parameters of a notebook with their defaults, from the cell tagged ``parameters``."""
    defaults: dict[str, Any] = {}
    for cell in read_json(notebook).get("cells", []):
        if "parameters" not in cell.get("metadata", {}).get("tags", []):
            continue
        try:
            defaults |= literals("".join(cell["source"]))
        except (SyntaxError, ValueError) as error:
            raise InputError(
                f"The parameters cell of {notebook.name} may hold only 'name = literal' lines: a derived "
                "value would not follow its parameter. Move it to the next cell."
            ) from error
    return defaults


def check_names(names: Iterable[str], known: Iterable[str]) -> None:
    """Refuse an unknown parameter, suggesting the nearest."""
    known = sorted(set(known))
    refuse_unknown(names, known, "parameter", f"Parameters: {', '.join(known) or 'none'}.")


def _value(name: str, value: Any, default: Any) -> Any:
    if isinstance(value, Typed) and not isinstance(default, str):
        try:
            value = ast.literal_eval(value)
        except (SyntaxError, ValueError):
            try:
                value = yaml.safe_load(str(value))
            except yaml.YAMLError as error:
                raise InputError(f"The value of '{name}' is not understood: {value}") from error
    if isinstance(default, int | float) and isinstance(value, str | list | dict):
        raise InputError(f"The parameter '{name}' takes a value like {default!r}, not {value!r}.")
    return json.loads(json.dumps(value, default=str))  # paths and dates reach the notebook as text


def values_for(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `given` parameters that a notebook declares, each as the kind of value it expects."""
    return {name: _value(name, value, defaults[name]) for name, value in given.items() if name in defaults}
