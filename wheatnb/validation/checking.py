"""Set a batch's values beside a person's, and decide which of them make a random sample."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wheatnb.data.files import PathLike
from wheatnb.data.output import Output
from wheatnb.data.results import Batch
from wheatnb.data.tables import write_table
from wheatnb.errors import InputError, some_of
from wheatnb.trial import Design, analyse_values
from wheatnb.validation.agreement import agreement
from wheatnb.validation.measured import as_batch, image_facts, training_images, uncorrected
from wheatnb.validation.sample import checkable, proposed, random_part, remember_truth, remembered_truth
from wheatnb.validation.truth import beside_model, label_truth, table_truth

FILES = ("check.csv", "check-images.csv")


@dataclass(frozen=True)
class Check:
    """A batch compared with a person's values.

    Attributes
    ----------
    pairs : DataFrame
        A row for each trait of each checked image or spike: the ``person``'s value, the ``model``'s, the
        ``error`` (model minus person), whether it is of the ``random`` sample, whether it is ``used`` in the
        scores, and its ``plot``, ``date`` and ``treatment``. Where a trait has a random sample, only that
        sample is used.
    scores : DataFrame
        By ``trait`` and ``group`` (``all``, a date or a treatment): ``n``, the ``bias`` with its 95% interval
        (``low``, ``high``), the mean absolute error ``mae`` with its own, ``rmse``, and the
        ``person``'s mean.
    means : DataFrame
        The treatment means of the model's values on all images, as from `analyse_values`.
    notes : list of str
        What was left out, and why.
    """

    batch: Batch
    pairs: pd.DataFrame
    scores: pd.DataFrame
    means: pd.DataFrame
    notes: list[str]

    @property
    def traits(self) -> list[str]:
        """The traits that were checked."""
        return self.pairs["trait"].unique().tolist()

    def of(self, trait: str) -> pd.DataFrame:
        """The rows of `pairs` on which one trait's scores rest."""
        return self.pairs[(self.pairs["trait"] == trait) & self.pairs["used"]]


def checked_pairs(
    batch: Batch, truth: PathLike | None, design: Design | None
) -> tuple[pd.DataFrame, list[str]]:
    """The `Check.pairs` and `Check.notes` of a batch. A table's value comes before that of a label."""
    typed, notes = table_truth(truth, batch) if truth else (remembered_truth(batch), [])
    sample, candidates = proposed(batch), checkable(batch)
    if truth and (sample or set(candidates) <= set(typed["image"])):
        remember_truth(batch, typed)
    labelled = label_truth(batch)
    keys = [pd.MultiIndex.from_frame(rows[["image", "trait"]]) for rows in (labelled, typed)]
    given = [typed.assign(from_labels=False), labelled[~keys[0].isin(keys[1])].assign(from_labels=True)]
    pairs = beside_model(pd.concat(given), batch)

    trained = pairs["image"].isin(training_images(batch))
    for left_out, reason in (
        (trained, "the model was trained on them"),
        (pairs["model"].isna() & ~trained, "the model gave no value for them"),
    ):
        if left_out.any():
            notes.append(
                f"These images are left out because {reason}: {some_of(pairs['image'][left_out].unique())}."
            )
    pairs = pairs[~trained].dropna(subset="model").reset_index(drop=True)
    if waiting := [image for image in sample if image not in set(pairs["image"])]:
        notes.append(f"These images of the sample have no value or accepted label yet: {some_of(waiting)}.")

    pairs = pairs.assign(error=pairs["model"] - pairs["person"], random=False)
    for _, rows in pairs.groupby("trait"):
        random = random_part(sample, candidates, set(rows["image"]))
        pairs.loc[rows.index, "random"] = rows["image"].isin(random)
    pairs["used"] = pairs["random"] | ~pairs.groupby("trait")["random"].transform("any")
    if pairs.empty:
        return pairs, notes
    return pairs.join(image_facts(batch, design).drop(columns="block"), on="image"), notes


def check(results: PathLike | Batch, truth: PathLike | None = None, *, design: Design | None = None) -> Check:
    """Compare the results of either pipeline with a person's values.

    Images that the model was trained on are known by their checksum, and are left out.

    Parameters
    ----------
    results : path or Batch
    truth : path, optional
        A table of ``image``, any traits of the results, and ``spike`` where a photo has several. Labels that
        a person drew, corrected or accepted count as well. The values of a random sample are noted in the
        folder of results, so that the trial's report can correct its means.
    design : Design, optional
        As in `propose_sample`.

    Returns
    -------
    Check
    """
    batch = as_batch(results)
    pairs, notes = checked_pairs(batch, truth, design)
    if pairs.empty:
        advice = "Give a table of a person's values with --truth, or accept some labels in JupyterLab."
        raise InputError(" ".join(["There is nothing to check against.", *notes, advice]))
    table = uncorrected(batch).table
    values = table[table["status"] == "ok"].filter(["image", *pairs["trait"].unique()])
    values = values.astype({"image": "str"}).join(image_facts(batch, design), on="image")
    values = values.dropna(subset="treatment").fillna({"plot": values["image"]}).dropna(axis=1, how="all")
    means = pd.DataFrame(columns=["trait", "date", "treatment", "mean", "se"])
    if len(values):
        means = analyse_values(
            values, [name for name in pairs["trait"].unique() if name in values], "treatment"
        ).means
    return Check(batch, pairs, agreement(pairs[pairs["used"]]), means, notes)


def export_check(checked: Check, out: PathLike) -> list[Path]:
    """Write ``check.csv`` with the scores, and ``check-images.csv`` with the values behind them.

    Parameters
    ----------
    checked : Check
    out : path

    Returns
    -------
    list of Path
    """
    output = Output(out)
    output.claim(*FILES)
    pairs = checked.pairs.assign(spike=checked.pairs["spike"].replace(0, None)).dropna(axis=1, how="all")
    for name, table in zip(FILES, (checked.scores, pairs), strict=True):
        with output.writing(name) as path:
            write_table(path, table.round(6).assign(simulated=checked.batch.data.simulated))
    return [output.folder / name for name in FILES]
