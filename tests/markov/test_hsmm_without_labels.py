"""Fitting with no labels, choosing the number of states, and what a poor fit says of itself."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from workloads.planted import Problem, fit_hsmm, plant, solve

from aerogaze.markov import (
    HSMM,
    Categorical,
    ConvergenceWarning,
    Durations,
    Gaussian,
    LogLikelihoods,
)


def in_turn(stays, visits, rng):
    order = np.arange(visits * len(stays)) % len(stays)
    means = np.array(stays)[order]
    return order.repeat(rng.normal(means, 0.15 * means).round().clip(1).astype(int))


@dataclass
class Poisson:
    rates: np.ndarray | None = None

    def encode(self, x):
        return x, np.arange(len(x))

    def log_likelihoods(self, values):
        return stats.poisson.logpmf(values[:, None], self.rates)

    def refit(self, values, weights, smoothing):
        return Poisson(values @ weights / weights.sum(0))


@dataclass
class Words:
    """The chance of "yes" in each state. Words cannot be averaged."""

    chances: np.ndarray | None = None

    def encode(self, x):
        return np.unique(x, return_inverse=True)

    def log_likelihoods(self, values):
        return np.log(np.where(values[:, None] == "yes", self.chances, 1 - self.chances))

    def refit(self, values, weights, smoothing):
        return Words((values == "yes") @ weights / weights.sum(0))


def with_gaps(states, rng):
    x = rng.normal(6.0 * np.eye(3)[states])
    return np.where(rng.random(x.shape) < 0.3, np.nan, x)


def mirrored(states, rng):
    context = rng.integers(2, size=len(states))
    return np.c_[states ^ context ^ (rng.random(len(states)) < 0.1), context]


@pytest.mark.parametrize(
    ("stays", "observe", "emissions"),
    [
        ([3, 3, 3], lambda s, rng: rng.normal(10.0 * s), Gaussian()),
        ([1, 1, 1], lambda s, rng: rng.normal(10.0 * s), Gaussian()),
        ([1, 2, 1], lambda s, rng: s, Categorical(3)),
        ([40, 60, 30], lambda s, rng: rng.normal(0, 3.0**s), Gaussian()),
        ([80, 60], lambda s, rng: rng.normal(0.7 * s), Gaussian()),
        ([3, 20, 9], with_gaps, Gaussian()),
        ([30, 20], mirrored, Categorical(2, 2)),
        ([30, 20], lambda s, rng: 20 * s + rng.integers(30, size=len(s)), Categorical(50)),
        ([3, 40, 10], lambda s, rng: rng.poisson(np.array([30, 0.1, 8])[s]), Poisson()),
        ([30, 20], lambda s, rng: np.where(rng.binomial(1, 0.1 + 0.8 * s), "yes", "no"), Words()),
    ],
    ids=[
        "brief",
        "one-step",
        "symbols",
        "variances",
        "faint",
        "gaps",
        "contexts",
        "many",
        "counts",
        "words",
    ],
)
@pytest.mark.filterwarnings("error::aerogaze.markov.ConvergenceWarning")
def test_planted_states_are_found(stays, observe, emissions):
    rng = np.random.default_rng(0)
    states = in_turn(stays, 30, rng)
    problem = Problem(observe(states, rng), states, emissions)
    model = fit_hsmm(problem)
    assert model.converged_
    assert problem.is_recovered(model.predict(problem.x))


def test_nearly_all_problems_of_the_benchmarks_kind_are_recovered():
    problems = [problem for problem in map(plant, range(500, 520)) if len(problem.x) < 6000]
    assert len(problems) >= 10
    assert solve(fit_hsmm, problems)[1] >= len(problems) - 1


@settings(max_examples=6)
@given(st.integers(1, 4), st.integers(80, 200), st.integers(0, 1000))
def test_a_rare_brief_state_beside_a_long_one_gets_its_durations(brief, long, seed):
    rng = np.random.default_rng(seed)
    states = in_turn([long, brief], 20, rng)
    model = HSMM.from_restarts([rng.normal(8.0 * states)], 2, Gaussian())
    assert_allclose(np.sort(model.durations.means), np.bincount(states)[::-1] / 20, rtol=0.08)


@pytest.fixture
def x():
    rng = np.random.default_rng(0)
    return rng.normal(10.0 * in_turn([3, 12, 6], 30, rng))


def test_the_start_is_already_near_the_truth_and_is_the_same_for_every_family(x):
    hsmm, hmm = (HSMM.initial([x], 3, Gaussian(), family) for family in ("gamma", "geometric"))
    assert_allclose(hsmm.emissions.means, hmm.emissions.means)
    order = hsmm.emissions.means.ravel().argsort()
    assert_allclose(hsmm.emissions.means[order, 0], [0, 10, 20], atol=0.3)
    for model in (hsmm, hmm):
        assert_allclose(model.durations.means[order], [3, 12, 6], rtol=0.1)


@pytest.mark.parametrize("family", ["normal", "geometric"])
@pytest.mark.parametrize(("mean_duration", "expected"), [(None, 10), (25, 25)])
def test_durations_that_are_not_learned_keep_their_mean(x, family, mean_duration, expected):
    settings = {"mean_duration": mean_duration, "learn_durations": False}
    model = HSMM.from_restarts([x], 3, Gaussian(), family, **settings)
    assert_allclose(model.durations.means, expected, rtol=0.01)


def test_a_seed_gives_one_answer(x):
    first, second = (HSMM.from_restarts([x], 3, Gaussian(), seed=5) for _ in range(2))
    assert first.history_ == second.history_


@pytest.mark.parametrize("family", ["normal", "gamma", "lognormal"])
def test_a_few_equal_stays_do_not_make_every_other_length_impossible(family):
    states = np.arange(100) // 20 % 2
    x = np.random.default_rng(0).normal(10.0 * states)
    with_labels = HSMM.from_labels([x], [states], 2, Gaussian(), family)
    for model in (with_labels, HSMM.from_restarts([x], 2, Gaussian(), family)):
        assert_allclose(model.durations.means, 20, atol=1)
        assert (model.durations.sds > 1).all()


def test_labelled_vectors_with_gaps_get_their_own_states_means():
    rng = np.random.default_rng(0)
    states = in_turn([20, 20, 20], 30, rng)
    model = HSMM.from_labels([with_gaps(states, rng)], [states], 3, Gaussian())
    assert_allclose(model.emissions.means, 6 * np.eye(3), atol=0.2)
    assert_allclose(model.emissions.covariances, [np.eye(3)] * 3, atol=0.2)


def test_a_fit_that_runs_out_of_iterations_says_so(x):
    model = HSMM.initial([x], 3, Gaussian(), mean_duration=30)
    assert model.converged_ is None
    with pytest.warns(ConvergenceWarning, match="not converged") as caught:
        model.fit([x], n_iter=2)
    assert caught[0].filename == __file__
    assert model.converged_ is False
    assert model.fit([x]).converged_


def test_a_fit_with_two_equal_states_says_so():
    x = np.random.default_rng(0).normal(10.0 * (np.arange(400) // 10 % 2))
    emissions = Gaussian([[0], [10], [10]], [[[1]]] * 3)
    model = HSMM([1, 0, 0], (1 - np.eye(3)) / 2, Durations.geometric([0.9] * 3), emissions)
    with pytest.warns(ConvergenceWarning, match="States 1 and 2 emit the same"):
        model.fit([x])


def test_bic_chooses_the_planted_number_of_states(x):
    fits = [HSMM.from_restarts([x], n, Gaussian()) for n in (2, 3, 4, 5)]
    assert min(fits, key=lambda fit: fit.bic([x])).n_states == 3


@pytest.mark.parametrize("vectors", [False, True])
def test_the_criteria_of_an_hmm_are_hmmlearns(vectors):
    hmm = pytest.importorskip("hmmlearn.hmm")
    rng = np.random.default_rng(0)
    x = rng.normal(size=(90, 2)) if vectors else rng.integers(4, size=(90, 1))
    peer = hmm.GaussianHMM(3, "full") if vectors else hmm.CategoricalHMM(3)
    peer.set_params(random_state=0, n_iter=2).fit(x, [60, 30])
    if vectors:
        emissions = Gaussian(peer.means_, peer.covars_)
    else:
        emissions = Categorical.from_table(peer.emissionprob_)
    stay = peer.transmat_.diagonal()
    transitions = (peer.transmat_ - np.diag(stay)) / (1 - stay[:, None])
    ours = HSMM(peer.startprob_, transitions, Durations.geometric(stay), emissions)
    assert ours.aic([x[:60], x[60:]]) == pytest.approx(peer.aic(x, [60, 30]))
    assert ours.bic([x[:60], x[60:]]) == pytest.approx(peer.bic(x, [60, 30]))
    assert ours.predict(x).tolist() == peer.predict(x).tolist()


@pytest.mark.parametrize(("family", "each"), [("normal", 2), ("tabulated", 29)])
def test_the_durations_count_towards_the_criteria(x, family, each):
    model = HSMM.initial([x], 3, Gaussian(), family, max_duration=30)
    start, transitions, emissions = 2, 3, 6
    count = start + transitions + emissions + 3 * each
    assert model.aic([x]) == pytest.approx(2 * count - 2 * model.score(x))


def test_emissions_that_cannot_count_their_parameters_are_named(x):
    model = HSMM.initial([x], 3, Gaussian()).with_emissions(LogLikelihoods())
    with pytest.raises(ValueError, match="LogLikelihoods emissions have no n_parameters"):
        model.bic([np.zeros((5, 3))])


@pytest.mark.parametrize("lengths", [(50,), (50, 50), (50, 30)])
@pytest.mark.parametrize("method", ["score", "predict", "predict_proba", "filter"])
def test_a_list_of_sequences_gets_advice(x, method, lengths):
    model = HSMM.initial([x], 3, Gaussian())
    with pytest.raises(ValueError, match="one sequence at a time"):
        getattr(model, method)([x[:n] for n in lengths])
