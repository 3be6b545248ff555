"""The real flights: loading them, and what is asked of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from aerogaze.datasets import cockpit, flights
from aerogaze.study.perception import Method, controls, validation
from aerogaze.study.run import PROFILES, Run
from support import real_flights


@pytest.fixture
def run(tmp_path):
    return Run(PROFILES["quick"], seed=0, cache=tmp_path)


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


def test_the_second_order_rival_gains_only_from_the_area_before_last():
    # After B, the eyes go to whichever of A and C they did not come from.
    rows = [(p, p, a, t, t + 1, 1) for p in "pqr" for t, a in enumerate("ABCB" * 50)]
    columns = ["person", "recording", "area", "onset", "offset", "duration"]
    dwells = pd.DataFrame(rows, columns=columns)
    second, first = (
        validation.held_out_likelihoods(dwells, dwells["person"] == "r", method, 0)["r"]
        for method in (
            Method("no_states", real_flights.SecondOrderObserver.fit),
            Method("no_states"),
        )
    )
    assert second - first == pytest.approx(np.log(2) / 2, abs=0.03)


def test_short_flights_have_the_real_ones_sizes():
    sizes = {("p", "p1"): 40, ("p", "p2"): 900, ("q", "q1"): 7}
    rows = [whose for whose, size in sizes.items() for _ in range(size)]
    short = real_flights.short_flights(pd.DataFrame(rows, columns=["person", "recording"]), 0)
    assert short.groupby(["person", "recording"]).size().to_dict() == sizes
    assert short["area"].nunique() == len(cockpit.AREAS)


def test_the_choice_of_a_model_never_sees_the_tested_people(run):
    run = replace(run, profile=replace(run.profile, circuits=1))
    dwells = controls.labelled_cohort(run, "cockpit_other").drop(columns="label")
    candidates = [Method("hmm", states=n, restarts=1, n_iter=4) for n in (2, 3)]
    before = real_flights.choose_and_test(run, dwells, candidates).query("fold == 0")
    first = before["person"].iloc[0]
    dwells.loc[dwells["person"] == first, "duration"] *= np.exp(
        np.sin(np.arange((dwells["person"] == first).sum()))
    )
    after = real_flights.choose_and_test(run, dwells, candidates).query("fold == 0")
    pd.testing.assert_frame_equal(after[1:], before[1:])
    assert after["log_likelihood"].iloc[0] < before["log_likelihood"].iloc[0]


@pytest.mark.parametrize("has_states", [True, False])
def test_hidden_states_beat_none_only_where_they_were_planted(has_states):
    knobs = cockpit.Perception(contrast=2 * has_states)
    flown = [cockpit.plan_flight(pilot, 3, 0, knobs) for pilot in range(6)]
    dwells = pd.concat(f.true_dwells.assign(person=f.pilot, recording=f.pilot) for f in flown)
    dwells = dwells.reset_index(drop=True)
    with_states, without = (
        validation.held_out_likelihoods(
            dwells, dwells["person"] <= "cadet 02", Method(model, restarts=1), 0
        )
        for model in ("hmm", "no_states")
    )
    gain = (with_states - without).mean()
    assert gain > 0.03 if has_states else abs(gain) < 0.01


def test_with_no_states_the_likelihood_is_that_of_the_smoothed_shares():
    dwells = pd.DataFrame({"area": list("AAAB" + "AB"), "person": list("ppppqq")})
    dwells["recording"] = dwells["person"]
    found = validation.held_out_likelihoods(
        dwells, dwells["person"] == "q", Method("no_states", "plain"), 0
    )
    # Each of two identical states holds half of the counts, and adds a half to each.
    assert found["q"] == pytest.approx(np.log([2 / 3, 1 / 3]).mean())
