"""The real flights and glances: loading them, and what is asked of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from aerogaze.datasets import flights, hundred_car
from aerogaze.study.perception import Method, controls, real
from aerogaze.study.run import PROFILES, Run


@pytest.fixture
def run(tmp_path):
    return Run(PROFILES["quick"], seed=0, cache=tmp_path)


def test_the_glances_have_their_published_size(shared, monkeypatch):
    monkeypatch.setenv("AEROGAZE_MIRROR", str(shared / "datasets"))
    table = hundred_car.load_glances()
    assert (len(table), table["epoch"].nunique(), table["area"].nunique()) == (8848, 786, 14)
    assert table["person"].dropna().str.fullmatch(r"driver \d\d").all()


def test_the_flights_join_into_their_unbroken_parts(shared, monkeypatch):
    monkeypatch.setenv("AEROGAZE_MIRROR", str(shared / "datasets"))
    looks = flights.load_flights()
    assert (len(looks), looks["recording"].nunique(), looks["area"].nunique()) == (12041, 61, 7)
    assert looks.groupby("mode")["person"].nunique().to_dict() == {"AP": 19, "SAP": 21}
    assert round(looks["duration"].sum() / 60) == 155
    # Slice 10 follows slice 9, although its name sorts before slice 2's.
    folder = next(shared.glob(f"datasets/{flights.REPO}/*/Duration_Slices/30/Pos"))
    files = sorted(folder.glob("pos_Tomy_03_02_0_*"), key=lambda f: int(f.stem.split("_")[-1]))
    expected = pd.concat(map(pd.read_excel, files))["duration"] / 1000
    last = looks[(looks["person"] == "person 03") & (looks["mode"] == "AP")]
    assert len(files) > 10
    np.testing.assert_allclose(last["offset"], expected.cumsum())


def test_edges_and_lost_video_cut_glances():
    areas = ["road", "mirror", None, "road", "mirror", "road", "road"]
    table = pd.DataFrame({"epoch": [1, 1, 1, 1, 1, 2, 3], "area": areas, "frames": range(1, 8)})
    dwells = hundred_car.as_dwells(table.assign(person=[*"aaaaab", None]))
    assert pd.factorize(dwells["recording"])[0].tolist() == [0, 0, 1, 1, 2]
    np.testing.assert_allclose(dwells["offset"], [0.1, 0.3, 0.4, 0.9, 0.6])


def test_geometric_lengths_are_scored_as_worked_by_hand(run):
    # Each has a first dwell, ten whole ones, and a censored last.
    seconds = {"a": [9, *[0.1, 0.3] * 5, 0.4], "b": [9, *[0.2] * 10, 0.1]}
    dwells = pd.DataFrame(seconds).melt(var_name="person", value_name="duration")
    found = real.length_likelihoods(
        run, dwells.assign(recording=dwells["person"], area="A"), ["geometric"]
    )
    ends_after_a, ends_after_b = stats.geom(10 / 23), stats.geom(10 / 20)
    expected = [
        (5 * ends_after_b.logpmf([1, 3]).sum() + ends_after_b.logsf(3)) / 11,
        10 * ends_after_a.logpmf(2) / 11,
    ]
    np.testing.assert_allclose(found["log_likelihood"].sort_index(), expected)


def test_transitions_tell_apart_two_legs_with_the_same_shares(run):
    loops = {"left": "ABC" * 10, "right": "ACB" * 10}
    rows = [(p, leg, t, a) for p in range(4) for leg in loops for t, a in enumerate(loops[leg])]
    dwells = pd.DataFrame(rows, columns=["person", "leg", "onset", "area"])
    dwells = dwells.assign(offset=dwells["onset"] + 1, recording=dwells.index // 30)
    found = real.recognise_legs(run, dwells, [7]).groupby("model")
    chain = found.get_group("markov_chain")
    assert len(chain) == 8 * 4  # the last 2 s of each recording are no whole stretch
    assert ((chain["score"] > 0.5) == chain["label"]).all()
    np.testing.assert_allclose(found.get_group("area_counts")["score"], 0.5)


def test_the_choice_of_a_model_never_sees_the_tested_people(run):
    run = replace(run, profile=replace(run.profile, circuits=1))
    dwells = controls.labelled_cohort(run, "cockpit_other").drop(columns="label")
    candidates = [Method("hmm", states=n, restarts=1, n_iter=4) for n in (2, 3)]
    before = real.choose_and_test(run, dwells, candidates).query("fold == 0")
    first = before["person"].iloc[0]
    dwells.loc[dwells["person"] == first, "duration"] *= np.exp(
        np.sin(np.arange((dwells["person"] == first).sum()))
    )
    after = real.choose_and_test(run, dwells, candidates).query("fold == 0")
    pd.testing.assert_frame_equal(after[1:], before[1:])
    assert after["log_likelihood"].iloc[0] < before["log_likelihood"].iloc[0]
