"""What is known about each image, from its name and from a table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from wheatnb.data.names import match_images, name_fields, plot_key
from wheatnb.data.tables import find_table, read_table
from wheatnb.errors import InputError


def one_row_each(table: pd.DataFrame, keys: pd.Series, what: str) -> pd.DataFrame:
    """The table indexed by `keys`. Repeated rows count once; rows that disagree are refused."""
    rows = table.assign(_key=keys).dropna(subset="_key").drop_duplicates(["_key", *table.columns.drop(what)])
    if len(repeated := rows[rows["_key"].duplicated()]):
        raise InputError(
            f"{table.attrs.get('source', 'The table')} has two different rows for the {what} "
            f"'{repeated[what].iloc[0]}'. Keep one."
        )
    return rows.set_index("_key")


def read_metadata(root: Path, images: Sequence[str], settings: Mapping[str, Any]) -> pd.DataFrame:
    """One row of text cells for each image.

    Fields of the ``name_pattern`` setting are joined with ``metadata.csv`` or ``.xlsx`` in `root`, which
    has a row for each image, or for each plot if the pattern gives plots. The table wins where both speak.
    """
    pattern = settings.get("name_pattern")
    facts = name_fields(images, str(pattern)) if pattern else pd.DataFrame(index=list(images))
    attrs = {"date_order": settings.get("date_order")}
    if path := find_table(root, "metadata"):
        table = read_table(path, any_of=["image", "plot"] if "plot" in facts else ["image"])
        if "image" in table:
            named = table["image"].map(match_images(table["image"].dropna(), images, path.name))
            rows = one_row_each(table, named, "image").drop(columns="image").reindex(facts.index)
        else:
            rows = one_row_each(table, plot_key(table["plot"]), "plot")
            rows = rows.reindex(plot_key(facts["plot"])).set_axis(facts.index)
        facts, attrs = rows.combine_first(facts).reindex(facts.index), table.attrs | attrs
    facts = facts.rename_axis("image")
    facts.attrs = attrs
    return facts
