"""Scoring against human coders, and the held-out decoding of eye movements."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import cohen_kappa_score

from aerogaze.datasets.lund import load_lund
from support.human_coded import agreement, models


@pytest.fixture(scope="module")
def coded(public):
    return public(load_lund)


def labelled(**sources):
    """One recording at 10 Hz that moves a degree a sample, with a letter for each label."""
    kinds = {"F": "fixation", "S": "saccade"}
    table = pd.DataFrame({name: [kinds[x] for x in text] for name, text in sources.items()})
    return table.assign(
        recording="r", person="p", time=table.index / 10, x=table.index * 1.0, y=0.0
    )


def test_kappa_and_its_paired_difference_equal_scikit_learns():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    noisy = {
        n: np.where(rng.random(600) < p, truth, 0) for n, p in {"good": 0.9, "poor": 0.5}.items()
    }
    samples = pd.DataFrame({"person": rng.integers(8, size=600), "RA": truth, **noisy})
    good, poor = (cohen_kappa_score(labels == 1, truth == 1) for labels in noisy.values())
    estimate = agreement.kappa(samples, "good", "RA", 1, seed=0)
    assert estimate.low < estimate.value == pytest.approx(good)
    assert agreement.kappa(samples, "good", "RA", 1, 0, minus="poor").value == pytest.approx(
        good - poor
    )


def test_events_and_their_matches_by_hand():
    samples = labelled(RA="FFFFSSFFFFFF", other="FFFSSSFFFSFF")
    true, found = (agreement.label_events(samples, source) for source in ("RA", "other"))
    assert_allclose(
        true[["onset", "duration", "x"]], [[0, 0.4, 1.5], [0.4, 0.2, 6], [0.6, 0.6, 8.5]]
    )
    assert true["amplitude"][1] == 2
    # The second fixation is cut in two, and neither piece is more than half of it.
    assert agreement.event_f1(found, true, "fixation") == pytest.approx(2 * 1 / (3 + 2))
    assert agreement.event_f1(found, true, "saccade") == pytest.approx(2 * 1 / (2 + 1))


def test_the_loader_finds_every_person_and_the_true_rates(coded):
    rates = pd.Series([round(1 / item.recording.samples["time"][1]) for item in coded])
    assert rates.value_counts().to_dict() == {500: 31, 200: 3}
    samples = agreement.sample_table(coded)
    assert samples["person"].nunique() == 20
    assert samples.groupby("stimulus")["recording"].nunique().to_dict() == {
        "dots": 11,
        "img": 14,
        "video": 9,
    }


def test_the_coders_agree_as_published(coded):
    samples = agreement.sample_table(coded)
    for (stimulus, kind), published in agreement.PUBLISHED.loc["MN"].items():
        found = agreement.kappa(samples[samples["stimulus"] == stimulus], "MN", "RA", kind, 0)
        assert found.value == pytest.approx(published, abs=0.006)


def test_a_held_out_person_changes_nothing_that_is_learned(coded):
    people = {item.recording.person: item for item in coded if item.stimulus == "img"}
    *train, kept, other = map(models.make_track, list(people.values())[-7:])
    changed = other._replace(features=other.features[::-1].reset_index(drop=True))
    unlabelled = kept._replace(states=np.zeros_like(kept.states))
    before, after = (
        models.decode_fold(train[:4], test, "lognormal", 3, 8, 0)
        for test in ([kept, other], [unlabelled, changed])
    )
    assert before.labels[0].equals(after.labels[0])
    assert not before.labels[1].equals(after.labels[1])
    assert_array_equal(before.models["hsmm"].emissions.means, after.models["hmm"].emissions.means)


def test_features_use_no_label(coded):
    item = next(item for item in coded if len(item.labels) == 1997)  # one of those at 200 Hz
    track = models.make_track(item)
    blind = models.make_track(replace(item, labels=item.labels.assign(RA="pursuit")))
    assert track.features.equals(blind.features)
    assert np.take(models.STATES, track.states[track.steps]).tolist() == item.labels["RA"].tolist()
