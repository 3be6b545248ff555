"""The cockpit simulator does what its table of parameters says."""

import numpy as np
import pandas as pd
import pytest

from aerogaze.datasets import cockpit
from aerogaze.datasets.cockpit import Perception
from aerogaze.study import scanning
from aerogaze.study.perception.controls import true_recogniser


@pytest.mark.parametrize(("spread", "measured"), [(0.25, 0.25), (None, 1.0)])
def test_spells_have_the_stated_means_and_spread(spread, measured):
    states = cockpit.plan_flight(0, 200, 0, Perception(spread)).true_dwells["state"]
    spells = states.groupby((states != states.shift()).cumsum()).agg(["first", "size"])
    lengths = spells.groupby("first")["size"].agg(["mean", "std"]).loc[cockpit.STATES]
    np.testing.assert_allclose(lengths["mean"], [50, 35, 25], rtol=0.2)
    np.testing.assert_allclose(lengths["std"] / lengths["mean"], measured, rtol=0.2)


def test_true_parameters_are_those_that_made_the_flight():
    flight = cockpit.plan_flight(0, 30, 0, Perception())
    dwells = flight.true_dwells.assign(recording="r")
    beliefs = true_recogniser(flight, Perception(), "hsmm").filter(dwells)
    # Only the right model is calibrated: when it is 80% sure, it is right 80% of the time.
    right = beliefs.idxmax(axis=1) == dwells["state"]
    assert right.mean() == pytest.approx(beliefs.max(axis=1).mean(), abs=0.025)
    assert right.mean() > 0.6
    assert not (dwells["area"] == dwells["area"].shift()).any()


def test_no_contrast_makes_the_states_look_alike():
    moves = Perception(contrast=0).moves(np.ones(7))
    np.testing.assert_allclose(moves[0], moves[2])
    with pytest.raises(ValueError, match="spread must be positive"):
        Perception(spread=0)


def test_the_pipeline_recovers_dwells_from_raw_samples_and_repeats_itself():
    dwells, _ = scanning.observe_flight(0, 1, 0, Perception())
    truth = cockpit.plan_flight(0, 1, 0, Perception()).true_dwells
    assert (dwells["area"] == dwells["true_area"]).mean() > 0.95
    assert 0.75 < len(dwells) / len(truth) <= 1
    assert list(dwells["phase"].unique()) == cockpit.LEGS
    pd.testing.assert_frame_equal(dwells, scanning.observe_flight(0, 1, 0, Perception()).dwells)


def test_calibrated_constants_match_their_source(shared):
    summary = pd.read_csv(shared / "calibration/pilot_aoi_summary.csv", index_col=["group", "aoi"])
    moves = pd.read_csv(shared / "calibration/pilot_fixation_transitions.csv")
    theirs = [
        "rpm",
        "airspeed",
        "altimeter_vsi",
        "attitude",
        "heading_hsi",
        "altimeter_vsi",
        "window",
    ]
    good, poor = (summary.loc[group].loc[theirs] for group in ("successful", "unsuccessful"))
    counts = moves.query("group == 'successful'").pivot_table("count", "from_aoi", "to_aoi")
    staying = [counts.loc[area, area] / counts.loc[area].sum() for area in theirs]
    np.testing.assert_allclose(cockpit.FIXATION_S, good["mean_fixation_s"])
    np.testing.assert_allclose(cockpit.REFIXATION, staying, atol=0.005)
    np.testing.assert_allclose(
        cockpit.POOR_SHARE, poor["time_share"] / good["time_share"], atol=0.005
    )
