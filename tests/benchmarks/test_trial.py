"""The analysis of a large trial, beside statsmodels' own fit of the same two models."""

import warnings
from functools import partial

import pandas as pd
import pytest

from tests.benchmarks.timing import timed, wheatnb
from wheatnb.data import open_dataset, read_ears
from wheatnb.simulate.sheet import variety_trial

pytestmark = pytest.mark.benchmark
SIZE = "{} varieties × 2"


def ours(table):
    from wheatnb.trial import analyse_values

    return analyse_values(table, "yield").summary["genetic_variance"][0]


def peer(table):
    import statsmodels.formula.api as smf

    table, random = (
        table.assign(y=table["yield"], field=1),
        {name: f"0 + C({name})" for name in ("row", "column")},
    )
    with warnings.catch_warnings(action="ignore"):
        smf.mixedlm("y ~ variety + C(rep)", table, groups="field", vc_formula=random).fit()
        fit = smf.mixedlm(
            "y ~ C(rep)", table, groups="field", vc_formula=random | {"variety": "0 + variety"}
        ).fit()
    return fit.vcomp[-1]


@pytest.mark.parametrize("count", [40, 500])
def test_analysis(record, count):
    large, small = variety_trial(count), variety_trial(20)
    own, other = (timed(partial(fit, large), warm=partial(fit, small)) for fit in (ours, peer))
    answers = f"genetic variance {own.result:.4f}; {other.result:.4f}"
    record(
        "Trial analysis beside statsmodels' `mixedlm`", SIZE.format(count), "Python", own, other, 2, answers
    )


@pytest.mark.parametrize("count", [40, 500])
def test_report(record, tmp_path, count):
    variety_trial(count).to_csv(tmp_path / "sheet.csv", index=False)
    run = wheatnb("trial", "report", tmp_path / "sheet.csv", "--trait", "yield", "--out", tmp_path / "out")
    record("`trial report`", SIZE.format(count), "command", run)


def test_check(real_data, record, tmp_path):
    data, results, truth = open_dataset(real_data("gwhd/val")), tmp_path / "results", tmp_path / "truth.csv"
    counts = [(image, len(ears)) for image, ears in read_ears(data).items()]
    pd.DataFrame(counts, columns=["image", "ear_count"]).to_csv(truth, index=False)
    wheatnb("canopy", "segment", data.root, "--out", results)
    run = wheatnb("check", results, "--truth", truth, "--out", tmp_path / "check")
    record("`wheatnb check`", f"{len(data)} images", "command", run)


def test_demo(record, tmp_path, monkeypatch):
    monkeypatch.delenv("WHEATNB_DATA", raising=False)
    monkeypatch.setenv("WHEATNB_CACHE", str(tmp_path / "cache"))
    record(
        "`wheatnb demo`, from an empty cache",
        "simulated",
        "command",
        wheatnb("demo", "--out", tmp_path / "out"),
    )
