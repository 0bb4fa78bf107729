"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file or setting that cannot be used. The message names it, the cause and the fix."""


class Stopped(RuntimeError):
    """A batch that could not go on, as on a full disk. What it finished is kept."""


def refuse_unknown(names: Iterable[str], known: Iterable[str], what: str, advice: str = "") -> None:
    """Raise an `InputError` that suggests the nearest of `known` for a name that is not among them."""
    known = list(known)
    for name in names:
        if name not in known:
            guess = [f"Did you mean {near!r}?" for near in get_close_matches(str(name), known, 1, 0)]
            raise InputError(" ".join([f"There is no {what} {name!r}.", *guess, advice]).strip())
