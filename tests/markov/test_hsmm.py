"""The HSMM against reference answers, every path of short sequences, and known parameters."""

import itertools
import json
import multiprocessing
import sys
import zipfile
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from aerogaze.markov import (
    HSMM,
    Categorical,
    Durations,
    Filter,
    Gaussian,
    LogLikelihoods,
    PomegranateHMM,
    kernels,
    log_space,
)

TABLES = ("start", "transitions", "durations", "emissions")
SWITCH = [[0, 0.7, 0.3], [0.4, 0, 0.6], [0.5, 0.5, 0]]
SHAPES = [(12, 3.7), (5, 1.6), (8, 2.3)]
SYMBOLS = [[0.7, 0.1, 0.1, 0.1], [0.1, 0.7, 0.1, 0.1], [0.05, 0.05, 0.4, 0.5]]
CLOUDS = Gaussian([[0, 0], [2.5, 0], [0, 2.5]], [[[1, 0.6], [0.6, 1]]] * 3)


def weibull(d, shape=1.5, scale=10.0):
    return (shape - 1) * np.log(d) - (d / scale) ** shape


def known(emissions=None):
    durations = Durations.from_parameters("normal", SHAPES, 30)
    return HSMM([0.5, 0.3, 0.2], SWITCH, durations, emissions or Categorical.from_table(SYMBOLS))


def draw(model, count, steps):
    return map(list, zip(*(model.sample(steps, seed) for seed in range(count)), strict=True))


def runs(path):
    return [(state, len(list(run))) for state, run in itertools.groupby(path)]


def every_path(model, log_b):
    """All state paths and their joint log probabilities, straight from the definition."""
    steps, n = log_b.shape
    paths = np.array(list(itertools.product(range(n), repeat=steps)))
    with np.errstate(divide="ignore"):
        if model.durations.family == "geometric":
            stay = model.durations.parameters
            survive = np.log(stay ** np.arange(steps))
            last = survive + np.log(1 - stay)
        else:
            last = np.c_[model.durations.log_table, np.full((n, steps), -np.inf)]
            survive = np.logaddexp.accumulate(last[:, ::-1], axis=1)[:, ::-1]
        log_a, joint = np.log(model.transitions), np.log(model.start)[paths[:, 0]]
    for i, segments in enumerate(map(runs, paths)):
        for (state, length), (following, _) in itertools.pairwise(segments):
            joint[i] += last[state, length - 1] + log_a[state, following]
        joint[i] += survive[segments[-1][0], segments[-1][1] - 1]
    return paths, joint + log_b[np.arange(steps), paths].sum(1)


def shares(paths, joint, n):
    return np.einsum("p,ptn->tn", np.exp(joint - logsumexp(joint)), np.eye(n)[paths])


@st.composite
def small_problems(draw):
    """Models with zeros, and with likelihood ratios and tails far beyond floating point."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, steps, longest = rng.integers(2, 4), rng.integers(1, 7), rng.choice([1, 2, 3, 4, 9])
    sparse, scale = draw(st.sampled_from([0, 0.3])), draw(st.sampled_from([1, 30, 150, 2000]))

    def rows(allowed):
        table = rng.random(allowed.shape) * allowed
        table *= (rng.random(table.shape) >= sparse) | (table == table.max(-1, keepdims=True))
        return table / table.sum(-1, keepdims=True)

    narrow = np.c_[rng.uniform(1, longest, n), rng.uniform(0.03, 0.2, n)]
    durations = [
        Durations.from_table(rows(np.ones((n, longest)))),
        Durations.geometric(rng.random(n)),
        Durations.from_parameters("normal", narrow, longest),
    ][draw(st.integers(0, 2))]
    log_b = np.where(rng.random((steps, n)) < sparse, -np.inf, scale * rng.normal(size=(steps, n)))
    return HSMM(rows(np.ones(n)), rows(1 - np.eye(n)), durations, LogLikelihoods()), log_b


@pytest.mark.parametrize("number", range(1, 8))
def test_reference_case(shared, number):
    (path,) = (shared / "reference/hsmm").glob(f"{number:02d}_*.json")
    case = json.loads(path.read_text())
    models = [HSMM.from_tables(*(case[name] for name in TABLES))]
    if "hmm_transitions" in case:
        geometric = Durations.geometric(np.diag(case["hmm_transitions"]))
        models.append(HSMM(case["start"], case["transitions"], geometric, models[0].emissions))
    for model, (i, x) in itertools.product(models, enumerate(case["sequences"])):
        if case["log_likelihood"][i] is None:
            assert model.score(x) == -np.inf
            for method in (model.decode, model.predict_proba, model.filter):
                with pytest.raises(ValueError, match="probability zero"):
                    method(x)
            continue
        assert model.score(x) == pytest.approx(case["log_likelihood"][i], abs=1e-8)
        log_probability, states = model.decode(x)
        assert log_probability == pytest.approx(case["viterbi_log_probability"][i], abs=1e-8)
        assert states.tolist() == case["viterbi_path"][i]
        if "posteriors" in case:
            assert_allclose(model.predict_proba(x), case["posteriors"][i], atol=1e-8)


@settings(max_examples=400)
@given(small_problems())
def test_inference_agrees_with_enumeration(problem):
    model, log_b = problem
    paths, joint = every_path(model, log_b)
    if joint.max() == -np.inf:
        assert model.score(log_b) == -np.inf
        return
    assert model.score(log_b) == pytest.approx(logsumexp(joint), abs=1e-8)
    assert_allclose(model.predict_proba(log_b), shares(paths, joint, model.n_states), atol=1e-9)
    log_probability, states = model.decode(log_b)
    assert_allclose([log_probability, *joint[(paths == states).all(1)]], joint.max(), atol=1e-8)
    half = len(log_b) // 2
    so_far = shares(*every_path(model, log_b[: half + 1]), model.n_states)[-1]
    assert_allclose(model.filter(log_b)[half], so_far, atol=1e-9)


@pytest.mark.parametrize("longest", [5, 30, 70])
def test_logarithms_agree_with_the_scaled_pass_on_long_sequences(monkeypatch, longest):
    def model():
        durations = Durations.from_parameters("normal", SHAPES, longest).pmf()
        return HSMM.from_tables([0.5, 0.3, 0.2], SWITCH, durations, SYMBOLS)

    def answers():
        fitted = model().fit([x], 1)
        inferred = model().score(x), model().predict_proba(x), model().filter(x)
        return *inferred, fitted.transitions, fitted.durations.pmf()

    x = model().sample(700, seed=1)[0]
    scaled = answers()
    monkeypatch.setattr("aerogaze.markov.kernels.scaled_filter", lambda *_: None)
    monkeypatch.setattr(
        "aerogaze.markov.kernels.scaled_counts",
        lambda start, a, log_p, log_b, *_: (np.array([np.nan]), 0, 0, 0, np.zeros(log_b.shape)),
    )
    for found, expected in zip(answers(), scaled, strict=True):
        assert_allclose(found, expected, atol=1e-8)


def test_a_filter_takes_any_parts_and_forgets_an_impossible_one():
    model = known(LogLikelihoods())
    log_b = np.random.default_rng(0).normal(size=(150, 3))
    running, found = Filter(model), []
    for part in np.split(log_b, [1, 31, 32, 100]):
        with pytest.raises(ValueError, match="probability zero"):
            running.update([[0, 1, 2], [-np.inf] * 3])
        found.append(running.update(part))
    assert_allclose(np.concatenate(found), model.filter(log_b), atol=1e-12)


@pytest.mark.parametrize("wild", [-5e17, -1e300, 1e18])
def test_a_step_that_is_absurd_in_every_state_alike_is_no_evidence(wild):
    model, log_b = known(LogLikelihoods()), np.random.default_rng(0).normal(size=(90, 3))
    log_b[:40, 1:], log_b[60] = -900, 0  # longer than state 0 can last, so the scaled pass fails
    absurd = log_b.copy()
    absurd[60] = wild
    assert model.score(absurd) == pytest.approx(wild)
    assert_allclose(model.predict_proba(absurd), model.predict_proba(log_b), atol=1e-9)
    assert_allclose(Filter(model).update(absurd), model.filter(log_b), atol=1e-9)


@pytest.mark.parametrize("wild", [-3.3e17, -1e30, -1e300])
def test_a_path_through_an_absurd_step_still_has_a_likelihood(wild):
    model, log_b = known(LogLikelihoods()), np.random.default_rng(0).normal(size=(90, 3))
    log_b[:40, 1:] = wild
    assert model.score(log_b) == pytest.approx(wild)
    assert_allclose(model.filter(log_b).sum(1), 1)


def test_a_path_that_underflows_from_both_ends_still_wins():
    fixed = Durations.from_table([[0] * 199 + [1]] * 2)
    model = HSMM([0.5, 0.5], 1 - np.eye(2), fixed, LogLikelihoods())
    log_b = np.c_[np.zeros(200), np.r_[-900, np.full(198, 10), -900]]
    assert model.score(log_b) == pytest.approx(180 + np.log(0.5))
    assert_allclose(model.predict_proba(log_b)[:, 1], 1)


@pytest.mark.parametrize("rare", [0.2, 1e-200])
def test_one_round_of_em_equals_the_counts_of_every_path(rare):
    # State 0 cannot cover all four 1s, so a very rare 1 needs the pass in logarithms.
    p = np.array([[0.2, 0.5, 0.3], [0.6, 0.3, 0.1], [0.1, 0.1, 0.8]])
    b = np.array([[0.5, 0.5], [1 - rare, rare], [1 - rare, rare]])
    x = np.array([0, 1, 1, 1, 1, 0, 0])
    model = HSMM.from_tables([0.5, 0.3, 0.2], SWITCH, p, b)
    paths, joint = every_path(model, np.log(b.T[x]))
    moves, lengths = np.zeros((3, 3)), np.zeros((3, 3))
    for path, weight in zip(paths, np.exp(joint - logsumexp(joint)), strict=True):
        if weight > 0:
            for (state, length), (following, _) in itertools.pairwise(runs(path)):
                moves[state, following] += weight
                lengths[state, length - 1] += weight
            state, length = runs(path)[-1]
            lengths[state, length - 1 :] += (
                weight * p[state, length - 1 :] / p[state, length - 1 :].sum()
            )
    posterior = shares(paths, joint, 3)
    model.fit([x], n_iter=1)
    assert_allclose(model.start, posterior[0], atol=1e-10)
    for table, counts in [
        (model.transitions, moves),
        (model.durations.pmf(), lengths),
        (model.emissions.table[:, 0], posterior.T @ np.eye(2)[x]),
    ]:
        assert_allclose(table, counts / counts.sum(1, keepdims=True), atol=1e-10)


@given(
    st.sampled_from(["normal", "gamma", "lognormal", "geometric", "tabulated", weibull]),
    st.sampled_from(["symbols", "contexts", "vectors"]),
    st.sampled_from([0, 0.5]),
    st.integers(0, 1000),
)
def test_em_never_lowers_the_likelihood(family, kind, smoothing, seed):
    # Short sequences and a tight limit on durations make censoring and truncation matter.
    rng, source = np.random.default_rng(seed), known(CLOUDS if kind == "vectors" else None)
    sequences = [source.sample(n, rng)[0].astype(float) for n in (1, 4, 9, 30, 60)]
    if kind == "contexts":
        sequences = [np.c_[x, np.roll(x, 1)] for x in sequences]
    for x in sequences:
        x[rng.random(x.shape) < 0.15] = np.nan
    emissions = {"symbols": Categorical(4), "contexts": Categorical(4, 4), "vectors": Gaussian()}
    model = HSMM.initial(sequences, 3, emissions[kind], family, 9, 4, seed, smoothing)
    history = model.fit(sequences, n_iter=12, tol=-np.inf).history_
    assert np.diff([*history, sum(map(model.score, sequences))]).min() > -1e-8
    assert history[-1] > history[0]


@pytest.mark.parametrize("vectors", [False, True])
def test_restarts_recover_known_parameters(vectors):
    truth = known(CLOUDS if vectors else None)
    sequences, _ = draw(truth, 40, 400)
    model = HSMM.from_restarts(sequences, 3, Gaussian() if vectors else Categorical(4), restarts=3)
    order = np.argsort(model.durations.means)[[2, 0, 1]]
    assert_allclose(model.durations.parameters[order], SHAPES, atol=0.45)
    assert_allclose(model.transitions[order][:, order], SWITCH, atol=0.07)
    for name in ("means", "covariances") if vectors else ("table",):
        found, true = getattr(model.emissions, name), getattr(truth.emissions, name)
        assert_allclose(found[order], true, atol=0.08 if vectors else 0.03)


@pytest.mark.parametrize("hidden", [0, 0.9])
def test_labels_recover_known_parameters(hidden):
    sequences, labels = draw(known(), 40, 400)
    rng = np.random.default_rng(0)
    labels = [np.where(rng.random(len(y)) < hidden, -1, y) for y in labels]
    model = HSMM.from_labels(sequences, labels, 3, Categorical(4), n_iter=40)
    assert_allclose(model.durations.parameters, SHAPES, atol=0.4)
    assert_allclose(model.emissions.table[:, 0], SYMBOLS, atol=0.03)
    assert (np.diff(model.history_) > -1e-8).all()


@pytest.mark.parametrize("stay", [8, 150])
def test_the_longest_duration_follows_the_data(stay):
    lasting = Durations.from_parameters("normal", [[stay, stay / 10]] * 2, 2 * stay)
    truth = HSMM(
        [0.5, 0.5], 1 - np.eye(2), lasting, Categorical.from_table([[0.8, 0.2], [0.2, 0.8]])
    )
    symbols, states = truth.sample(5000, seed=0)
    sparse = np.where(np.arange(5000) % 3, -1, states)
    for model in (
        HSMM.from_restarts([symbols], 2, Categorical(2), restarts=2),
        HSMM.from_labels([symbols], [sparse], 2, Categorical(2)),
        HSMM.initial([symbols], 2, Categorical(2), seed=1).fit([symbols], 100),
    ):
        assert_allclose(model.durations.means, stay, rtol=0.1)


def test_a_normal_whose_peak_has_left_the_grid_comes_back():
    adrift = Durations.from_parameters("normal", [[-7e5, 1e4]], 200)
    counts = 1000 * Durations.from_parameters("normal", [[50, 12]], 200).pmf()
    assert_allclose(adrift.refit(counts, 0).parameters, [[50, 12]], atol=0.01)


@pytest.mark.parametrize("wild", [0, 1e3, 1e9])
def test_neither_an_outlier_nor_a_far_state_widens_another(wild):
    states = np.arange(600) // 30 % 2
    values = np.random.default_rng(0).normal(1000.0 * states)
    values[45] += wild
    model = HSMM.from_labels([values], [states], 2, Gaussian())
    assert model.emissions.covariances[0].item() == pytest.approx(
        values[states == 0].var(), rel=0.01
    )


def test_rows_of_a_table_are_sequences_only_where_it_cannot_be_one():
    table = np.array(next(draw(known(), 3, 40)))
    assert known().fit(table, 2).history_ == known().fit(list(table), 2).history_
    for bare, emissions in ((table.T, Gaussian()), (table.T[:, :1].tolist(), Categorical(4))):
        with pytest.raises(ValueError, match=r"pass \[sequence\]"):
            HSMM.from_restarts(bare, 2, emissions)


def test_missing_symbols_are_summed_out_and_contexts_pick_their_table():
    model = known()
    assert model.score([0, -1, 2]) == pytest.approx(
        logsumexp([model.score([0, k, 2]) for k in range(4)])
    )
    assert model.score([0, np.nan, 2]) == model.score([0, -1, 2])
    mirrored = known(Categorical.from_table(np.stack([SYMBOLS, np.fliplr(SYMBOLS)], axis=1)))
    assert mirrored.score([[0, 0], [0, 1], [1, 1]]) == pytest.approx(model.score([0, 3, 2]))
    x, states = mirrored.sample(5000, contexts=np.ones(5000, int))
    assert np.mean(x[states == 0, 0] == 3) == pytest.approx(0.7, abs=0.04)


def test_gaussian_likelihoods_are_the_marginals_of_the_known_entries():
    x = np.array([[0.3, -1.0], [np.nan, 2.0], [np.nan, np.nan]])
    expected = [
        [stats.multivariate_normal(mean, cov).logpdf(x[0]), stats.norm(mean[1]).logpdf(2.0), 0]
        for mean, cov in zip(CLOUDS.means, CLOUDS.covariances, strict=True)
    ]
    assert_allclose(CLOUDS.log_likelihoods(x).T, expected)


@pytest.mark.parametrize("family", ["normal", "gamma", "lognormal", weibull])
@pytest.mark.parametrize("scale", [1, 60])
def test_censored_fits_reach_the_maximum_that_scipy_finds(family, scale):
    rng, longest = np.random.default_rng(1), 60 * scale
    true, limit = np.ceil(rng.gamma(5, 2 * scale, 400)), rng.integers(1, 25 * scale, 400)
    lengths, censored = np.minimum(true, limit), limit < true
    fitted = Durations.fit(family, [lengths], longest, [censored])

    def cost(parameters):
        durations = Durations.from_parameters(family, parameters, longest)
        return -durations.log_likelihood(0, lengths, censored).sum()

    best = optimize.minimize(cost, fitted.parameters[0] * 1.2, method="Nelder-Mead")
    assert cost(fitted.parameters) < best.fun + 1e-3
    assert fitted.means[0] == pytest.approx(true.mean(), rel=0.06)


def test_geometric_and_tabulated_fits_by_hand():
    lengths, censored = [[1, 2, 2, 3] * 1000], [[False, False, True, False] * 1000]
    geometric = Durations.fit("geometric", lengths, 3, censored)
    assert_allclose(geometric.pmf(50)[0], stats.geom(3 / 7).pmf(np.arange(1, 51)))
    assert geometric.sds[0] == pytest.approx(stats.geom(3 / 7).std())
    assert geometric.log_likelihood(0, [9], [True]) == pytest.approx(stats.geom(3 / 7).logsf(8))
    # "At least 2" is shared equally between the one segment of 2 and the one of 3.
    tabulated = Durations.fit("tabulated", lengths, 3, censored)
    assert_allclose(tabulated.pmf(4)[0], [1 / 4, 3 / 8, 3 / 8, 0], atol=1e-3)


@pytest.mark.parametrize(("family", "source"), [("geometric", None), (weibull, CLOUDS)])
def test_a_saved_model_scores_and_goes_on_fitting_alike(tmp_path, family, source):
    sequences, labels = draw(known(source), 3, 100)
    model = HSMM.from_labels(sequences, labels, 3, Gaussian() if source else Categorical(4), family)
    model.save(tmp_path / "model")
    loaded = HSMM.load(tmp_path / "model", weibull)
    assert_allclose(loaded.fit(sequences, 3).history_, model.fit(sequences, 3).history_)


def test_loading_explains_what_it_cannot_read(tmp_path):
    path = tmp_path / "model.npz"
    HSMM([1, 0, 0], SWITCH, Durations.fit(weibull, [[2, 3, 5]] * 3, 9), CLOUDS).save(path)
    with pytest.raises(ValueError, match="pass the function weibull"):
        HSMM.load(path)
    np.savez(path, version=3)
    with pytest.raises(ValueError, match="format version 3"):
        HSMM.load(path)
    np.savez(path, version=np.array([{}]))
    with pytest.raises(ValueError, match="not a saved HSMM"):
        HSMM.load(path)


def test_geometric_durations_are_pomegranates_hmm():
    # pomegranate loads torch, so it gets a process of its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for source, emissions in [(None, Categorical(4)), (CLOUDS, Gaussian())]:
            data = [known(source).sample(n, n)[0] for n in (80, 1, 33)]
            ours = HSMM.initial(data, 3, emissions, "geometric")
            peer = pool.submit(PomegranateHMM(ours).fit, data, n_iter=4).result()
            assert_allclose(ours.fit(data, n_iter=4).history_, peer.history_, rtol=1e-10)
            log_probability, states = pool.submit(peer.decode, data[0]).result()
            assert ours.decode(data[0])[0] == pytest.approx(log_probability)
            assert ours.decode(data[0])[1].tolist() == states.tolist()
            posterior = pool.submit(peer.predict_proba, data[0]).result()
            assert_allclose(peer.model.predict_proba(data[0]), posterior, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: known().score([0, 4]), "from 0 to 3"),
        (lambda: known().score([0.5]), "whole numbers"),
        (lambda: known().score(["A"]), "whole numbers"),
        (lambda: known().score([]), "at least one step"),
        (lambda: known().fit([0, 1, 2]), r"pass \[sequence\]"),
        (lambda: known(CLOUDS).score([1.0, 2.0]), "2 columns"),
        (lambda: known(Gaussian()).score([1.0]), "no parameters"),
        (lambda: known(LogLikelihoods()).score([[0.0, 0.0]]), "3 columns"),
        (lambda: known(Categorical.from_table(np.eye(3))).fit([[0] * 31]), "sequence 0 has"),
        (lambda: HSMM.from_tables([0.5, 0.6], 1 - np.eye(2), [[1]] * 2, [[1]] * 2), "sums to 1.1"),
        (lambda: HSMM.from_tables([1, 0], np.eye(2), [[1]] * 2, [[1]] * 2), "zero diagonal"),
        (lambda: HSMM.from_tables([1, 0], 1 - np.eye(2), [[1]], [[1]] * 2), "2 states"),
        (lambda: HSMM.from_labels([[0, 1]], [[0, 0]], 2, Categorical(2)), "state 1"),
        (lambda: HSMM.from_labels([[0, 1]], [[0]], 2, Categorical(2)), "each step"),
        (lambda: Durations.fit("normal", [[60]], 50), "raise max_duration"),
        (lambda: Durations.fit("normal", [[0.25]], 50), "counted in steps"),
        (lambda: Durations.fit("poisson", [[3]], 50), "the families are"),
        (lambda: Durations.fit(lambda d, rate: -d * rate, [[3]], 50), "starting values"),
        (lambda: Gaussian([[0.0]], [[[0.0]]]), "positive definite"),
        (lambda: PomegranateHMM(known()), "geometric"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("gaussian", [False, True])
def test_batches_and_threads_change_no_update(monkeypatch, gaussian):
    def model():
        table = Categorical.from_table([[0.8, 0.2], [0.3, 0.7]])
        lasting = Durations.from_parameters("normal", [(20, 0.5), (10, 0.5)], 40)
        emissions = Gaussian([[0], [3]], [[[1]]] * 2) if gaussian else table
        return HSMM([0.5, 0.5], [[0, 1], [1, 0]], lasting, emissions)

    def updated(threads):
        with threadpool_limits(threads):
            fitted = model().fit(sequences, n_iter=2)
        return np.r_[fitted.history_, fitted.start, fitted.durations.parameters.ravel()]

    sequences = [model().sample(length, seed=length)[0] for length in (300, 2, 150, 700, 41)]
    if gaussian:  # which sends one sequence through logarithms
        sequences[3][95:97, 0] = 300, -300
    whole = updated(1)
    monkeypatch.setattr("aerogaze.markov.expectation.BATCH_WORK", 10_000)
    assert updated(1) == pytest.approx(whole, rel=1e-6)
    assert (updated(2) == updated(1)).all()


def test_an_archive_from_an_old_numpy_opens_and_one_that_lacks_a_field_does_not(tmp_path):
    path, model = tmp_path / "model.npz", known(CLOUDS)
    model.save(path)
    with np.load(path) as archive:
        saved = dict(archive)
    with zipfile.ZipFile(path, "a") as archive, archive.open("allow_pickle.npy", "w") as stray:
        np.save(stray, False)
    sequence = model.sample(50)[0]
    assert HSMM.load(path).score(sequence) == model.score(sequence)
    for name in saved.keys() - {"version"}:
        np.savez(path, **{key: value for key, value in saved.items() if key != name})
        with pytest.raises(ValueError, match=f"lacks.*{name.removeprefix('emissions.')}"):
            HSMM.load(path)


@pytest.mark.parametrize("seed", range(6))
def test_a_plain_hmm_agrees_with_the_general_passes_at_any_likelihood_ratio(seed):
    rng = np.random.default_rng(seed)
    stay = rng.choice([1e-20, 0.5, 0.9, 1 - 1e-12], 3)
    moves = (1 - np.eye(3)) / 2
    hmm = HSMM(rng.dirichlet([1] * 3), moves, Durations.geometric(stay), LogLikelihoods())
    log_b = rng.normal(size=(3000, 3)) * rng.choice([1, 30, 1000], (3000, 1))
    log_b[rng.integers(3000, size=50), seed % 3] = -np.inf
    rows = np.arange(3000)
    total, _, _, posterior = log_space.counts(*hmm._chain(), log_b, rows)
    assert hmm._is_dense_hmm()
    assert hmm.score(log_b) == pytest.approx(total, rel=1e-10)
    assert hmm.predict_proba(log_b) == pytest.approx(posterior, abs=1e-6)
    best, path = kernels.viterbi(*hmm._chain(), log_b, rows)
    assert hmm.decode(log_b)[0] == pytest.approx(best)
    assert (hmm.decode(log_b)[1] == path).all()
    log_b[1000] = -np.inf
    assert hmm.score(log_b) == -np.inf


def test_without_pomegranate_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pomegranate.distributions", None)
    emissions = Categorical.from_table([[0.9, 0.1], [0.2, 0.8]])
    hmm = HSMM([0.5, 0.5], [[0, 1], [1, 0]], Durations.geometric([0.5, 0.5]), emissions)
    with pytest.raises(ImportError, match=r"\[pomegranate\]"):
        PomegranateHMM(hmm).decode([0, 1])
