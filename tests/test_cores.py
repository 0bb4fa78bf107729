import numpy as np
import pytest

from wheatnb.cores import free_cores, side_by_side
from wheatnb.data.files import folder_checksums
from wheatnb.simulate import write_canopies, write_spikes
from wheatnb.simulate.scenes import compose_sheet, simulated_cutout
from wheatnb.spikes import load_model, measure


def test_work_keeps_its_order_and_does_not_multiply_its_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert side_by_side(lambda item: (item, free_cores()), range(9)) == [(item, 1) for item in range(9)]
    assert side_by_side(lambda _: free_cores(), ["alone"]) == [3]


def test_an_error_in_one_item_reaches_the_caller(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda item: 1 / item, [1, 0, 2])


def test_results_do_not_depend_on_the_number_of_cores(monkeypatch, tmp_path):
    sheet, results = compose_sheet([simulated_cutout(seed, roll=0) for seed in range(3)]).image, []
    for cores in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        write_canopies(tmp_path / cores / "canopies", 3, 160)
        write_spikes(tmp_path / cores / "spikes", 3, size=320)
        results.append((measure(sheet, load_model()).spikes, folder_checksums(tmp_path / cores)))
    assert results[0] == results[1]
    assert np.all([row["spikelets"] for row in results[0][0]])
