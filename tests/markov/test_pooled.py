"""Pooled emissions, adapting to a source, noisy labels, and emissions of one's own."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.linear_model import LogisticRegression

from aerogaze import markov
from aerogaze.markov import HSMM, Categorical, Durations, LogLikelihoods, Pooled, pooled

CHAIN = [0.5, 0.5], 1 - np.eye(2), Durations.from_parameters("normal", [[30, 6], [20, 4]], 60)
BY_STATE = np.array([[0.8, 0, -0.8], [-0.8, 0, 0.8]])
BY_CONTEXT = np.array([[0, 1, 0], [0, -1, 0]])


def source(number, steps=600, habit=None):
    """Steps drawn straight from the definition, and their states."""
    rng = np.random.default_rng(number)
    states = HSMM(*CHAIN, Categorical.from_table(np.eye(2))).sample(steps, rng)[1]
    context, habit = rng.integers(2, size=steps), rng.normal(0, 0.6, 4) if habit is None else habit
    odds = BY_STATE[states] + BY_CONTEXT[context] + habit[:3]
    symbol = (odds + rng.gumbel(size=odds.shape)).argmax(1)
    measure = rng.normal(5 + symbol + 0.5 * states + habit[3])
    return np.c_[symbol, measure, np.full(steps, number), context], states


@pytest.fixture(scope="module")
def model():
    sequences, states = zip(*map(source, range(8)), strict=True)
    return HSMM.from_labels(sequences, states, 2, Pooled(3, (2,), 8))


def test_the_likelihoods_are_a_distribution_over_symbols_and_measures(model):
    def density(measure, symbol, state):
        step = np.array([[symbol, measure, 3, 1]], float)
        return np.exp(model.emissions.log_likelihoods(step)[0, state])

    for state in range(2):
        total = sum(integrate.quad(density, -5, 18, (symbol, state))[0] for symbol in range(3))
        assert total == pytest.approx(1)


def test_planted_effects_are_recovered_and_can_be_sampled(model):
    sequence, states = source(2)
    many = np.tile(states, 40)
    drawn = model.emissions.sample(
        many, np.random.default_rng(0), np.tile(sequence[:, 2:], (40, 1))
    )
    for state in range(2):
        ours, true = drawn[many == state, :2], sequence[states == state, :2]
        assert_allclose([ours.mean(0), ours.std(0)], [true.mean(0), true.std(0)], atol=0.12)
    plain = model.emissions.for_new_source()
    steps = np.c_[range(3), np.full(3, np.nan), np.zeros((3, 2))]
    log_p = plain.log_likelihoods(steps)
    assert_allclose(np.diff(log_p[:, 0] - log_p[:, 1]), [-1.6, -1.6], atol=0.2)


def test_with_weak_priors_the_odds_are_scikit_learns(monkeypatch):
    for name in ("INTERCEPT", "CONTEXT", "STATE"):
        monkeypatch.setattr(pooled, name, pooled.Prior(100, 0, 0))
    for name in ("STATE_IN_CONTEXT", "SOURCE_EFFECT", "SOURCE_IN_CONTEXT"):
        monkeypatch.setattr(pooled, name, pooled.Prior(0, 0, 0))
    sequence, states = source(0, 3000)
    sequence[:, 1] = np.nan
    ours = Pooled(3, (2,)).refit(sequence, np.eye(2)[states], 0).log_likelihoods(sequence)
    inputs, symbols = np.c_[states, sequence[:, 3]], sequence[:, 0].astype(int)
    peer = LogisticRegression(C=1e6, tol=1e-8).fit(inputs, symbols).predict_log_proba(inputs)
    steps = np.arange(len(states))
    assert_allclose(ours[steps, states], peer[steps, symbols], atol=0.02)


@settings(max_examples=10)
@given(st.integers(0, 100))
def test_em_never_lowers_the_penalised_likelihood_whatever_is_missing(seed):
    rng, sequences = np.random.default_rng(seed), [source(n, 80)[0] for n in range(3)]
    for sequence in sequences:
        sequence[rng.random(sequence.shape) < 0.1] = np.nan
    start = HSMM.initial(sequences, 2, Pooled(3, (2,), 3), max_duration=60, seed=seed)
    assert np.diff(start.fit(sequences, 8, tol=-np.inf).history_).min() > -0.05


def test_a_habit_that_mimics_a_state_is_learned_without_labels(model):
    sequence, states = source(50, 1500, habit=np.array([1.5, 0, -1.5, -1]))
    average = model.with_emissions(model.emissions.for_new_source())
    before, after = (
        (m.predict_proba(sequence).argmax(1) == states).mean()
        for m in (average, markov.adapt(model, [sequence]))
    )
    assert after > max(0.88, before + 0.1)


@settings(max_examples=8)
@given(st.integers(1, 199))
def test_offsets_so_far_know_nothing_of_later_steps(model, now):
    sequence = source(60, 200)[0]
    changed = np.r_[sequence[:now], source(61, 200)[0][now:]]
    first, second = (markov.log_likelihoods_so_far(model, x) for x in (sequence, changed))
    assert_allclose(first[:now], second[:now])
    assert not np.allclose(first, second)


def test_a_first_spell_of_a_distinct_state_is_not_taken_for_a_habit():
    sequences, states = zip(*(source(n, habit=np.zeros(4)) for n in range(4)), strict=True)
    for sequence, own in zip(sequences, states, strict=True):
        sequence[:, 1] += 30 * own
    distinct = HSMM.from_labels(sequences, states, 2, Pooled(3, (2,), 4))
    chain = distinct.with_emissions(LogLikelihoods())
    for sequence, own in zip(sequences, states, strict=True):
        log_b = markov.log_likelihoods_so_far(distinct, sequence[:100])
        assert (chain.filter(log_b).argmax(1) == own[:100]).all()
        assert chain.score(log_b) > distinct.score(sequence[:100]) - 20


def test_labels_that_are_often_wrong_still_give_the_true_states_and_durations():
    rng = np.random.default_rng(0)
    sequences, states = zip(*map(source, range(8)), strict=True)
    wrong = [np.where(rng.random(len(s)) < 0.35, 1 - s, s) for s in states]
    hints = [np.where(rng.random(len(s)) < 0.2, s, -1) for s in wrong]
    fitted = markov.fit_pooled(sequences, 2, Pooled(3, (2,), 8), hints)
    assert_allclose(np.sort(fitted.durations.means), [20, 30], atol=2)
    right = (fitted.predict_proba(sequences[0]).argmax(1) == states[0]).mean()
    assert max(right, 1 - right) > 0.88


def test_a_state_that_only_some_sources_have_is_not_taken_for_a_habit():
    # Everybody has state 2. Between its spells, half of the sources are in 0, and half in 1.
    # Those two last for different times, or nothing could tell them from a habit.
    table = Categorical.from_table([[0.7, 0.1, 0.1, 0.1], [0.1, 0.7, 0.1, 0.1], [0.25] * 4])
    rng, sequences, truth = np.random.default_rng(0), [], []
    for number in range(6):
        lengths = rng.normal(np.tile([25 + 30 * (number % 2), 20], 20), 3).astype(int)
        states = np.tile([number % 2, 2], 20).repeat(lengths)[:600]
        symbols = table.sample(states, rng, None)
        sequences.append(np.c_[symbols, rng.normal(size=600), np.full(600, number)])
        truth.append(states)
    fitted = markov.fit_pooled(sequences, 3, Pooled(4, (), 6))
    found = np.concatenate(
        [markov.adapt(fitted, [x]).predict_proba(x).argmax(1) for x in sequences]
    )
    usual = [np.bincount(found[np.concatenate(truth) == state]) for state in range(3)]
    assert sorted(counts.argmax() for counts in usual) == [0, 1, 2]
    assert min(counts.max() / counts.sum() for counts in usual) > 0.7


def test_a_saved_pooled_model_answers_and_adapts_alike(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded, sequence = HSMM.load(tmp_path / "model.npz"), source(3, 100)[0]
    assert loaded.score(sequence) == model.score(sequence)
    assert markov.adapt(loaded, [sequence]).score(sequence) == markov.adapt(
        model, [sequence]
    ).score(sequence)


@dataclass
class Poisson:
    rates: np.ndarray | None = None

    def encode(self, x):
        return x, np.arange(len(x))

    def log_likelihoods(self, values):
        return stats.poisson.logpmf(values[:, None], self.rates)

    def refit(self, values, weights, smoothing):
        return Poisson(values @ weights / weights.sum(0))


def test_emissions_of_ones_own_are_fitted_saved_and_loaded(tmp_path):
    states = source(0, 3000)[1]
    counts = np.random.default_rng(0).poisson(np.array([2, 6])[states])
    fitted = HSMM.from_restarts([counts], 2, Poisson(), restarts=2)
    assert_allclose(np.sort(fitted.emissions.rates), [2, 6], atol=0.2)
    fitted.save(tmp_path / "own.npz")
    assert HSMM.load(tmp_path / "own.npz", emissions=Poisson).score(counts) == fitted.score(counts)
    with pytest.raises(ValueError, match="pass the class Poisson"):
        HSMM.load(tmp_path / "own.npz")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.score(np.zeros((5, 3))), r"shape \[T, 4\]"),
        (lambda m: m.score([[0, 1, 8, 0]]), "sources must be"),
        (lambda m: m.score([[0, np.inf, 0, 0]]), "finite"),
        (lambda m: m.sample(5), "need a source"),
        (lambda m: m.with_emissions(LogLikelihoods()).sample(5), "cannot be sampled"),
        (lambda m: m.with_emissions(Poisson(np.full(2, np.nan))).score([1]), "no NaN"),
        (lambda m: Pooled(9000, (9000,)).refit(np.zeros((1, 4)), np.ones((1, 2)), 0), "limit"),
    ],
)
def test_bad_input_is_explained(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)


def test_changing_a_few_weights_at_a_time_ends_at_the_same_fit(monkeypatch):
    rng = np.random.default_rng(0)
    hidden = np.arange(900) // 30 % 2
    symbols = rng.binomial(11, np.where(hidden, 0.7, 0.3))
    sequence = np.c_[symbols, rng.normal(hidden), np.zeros(900), np.roll(symbols, 1)]

    def fitted():
        return markov.fit_pooled([sequence], 2, Pooled(12, (12,)), family="geometric", restarts=1)

    at_once = fitted()
    monkeypatch.setattr("aerogaze.markov.pooled.MOST_AT_ONCE", 100)
    by_parts = fitted()
    assert by_parts.history_[-1] != at_once.history_[-1]
    assert by_parts.history_[-1] == pytest.approx(at_once.history_[-1], abs=1)
    assert np.diff(by_parts.history_).min() > -1e-6
