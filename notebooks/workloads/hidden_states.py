"""The HSMM, beside R's mhsmm and hmmlearn."""

import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from aerogaze.markov import HSMM, ConvergenceWarning, Durations, Gaussian
from workloads.clocks import NOT_RUN, Bench, Peer, baseline, row, timed
from workloads.planted import Problem, fit_hmmlearn, fit_hsmm, plant, solve

STEPS = 1_000_000
N_PROBLEMS = 60


def rows(bench: Bench) -> Iterator[dict]:
    model, drawn = hsmm(50), cache(partial(symbols, seed=bench.seed))
    usual, steps = drawn(STEPS), f"{STEPS:,} steps"

    def each(method: Callable) -> dict:
        return bench.times(lambda n: partial(_each, method, drawn(n)), STEPS)

    def em(longest: int, **how: Any) -> dict:
        return bench.times(lambda n: partial(_one_round, longest, drawn(n)), STEPS, **how)

    work, em_50 = f"`HSMM.fit`: one EM iteration, {steps}, durations to", em(50)
    yield row("em_50_mhsmm", f"{work} 50", em_50, "mhsmm", mhsmm_em(50, usual), least=30)
    yield row("em_200_mhsmm", f"{work} 200", em(200), "mhsmm", mhsmm_em(200, usual), least=25)
    alone = timed(partial(_one_round, 50, usual), clock=time.perf_counter)[0], None
    shared = em(50, threads=2, clock=time.perf_counter)
    yield row("em_threads", f"{work} 50, two threads", shared, "one thread", alone, least=1.7)
    peer = mhsmm_viterbi(50, usual)
    yield row("viterbi_mhsmm", f"`decode`, {steps}", each(model.decode), "mhsmm", peer, least=5)
    scoring = each(model.score)
    filtering = each(model.filter)
    yield row("filter", f"`filter`, {steps}", filtering, "`score`", (scoring[1], None), most=1.5)

    ours = bench.times(lambda n: partial(_one_hmm_round, drawn(n)), STEPS)
    work = f"A plain HMM: one EM iteration, {steps}"
    yield row("hmm_em", work, ours, "hmmlearn", hmmlearn_em(usual), least=2)
    for name in ("score", "predict_proba", "decode"):
        ours = each(getattr(_geometric(), name))
        work = f"A plain HMM: `{name}`, {steps}"
        yield row(f"hmm_{name}", work, ours, "hmmlearn", hmmlearn(name, usual), least=1)
    yield from _unlabelled_rows(bench)


def _one_hmm_round(sequences: list[np.ndarray]) -> HSMM:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return _geometric().fit(sequences, n_iter=1)


def _each(method: Callable, sequences: list[np.ndarray]) -> list:
    return list(map(method, sequences))


def _one_round(longest: int, sequences: list[np.ndarray]) -> HSMM:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return hsmm(longest).fit(sequences, n_iter=1)


def _geometric() -> HSMM:
    model = hsmm(50)
    lasting = Durations.geometric(1 - 1 / model.durations.means)
    return HSMM(model.start, model.transitions, lasting, model.emissions)


def _unlabelled_rows(bench: Bench) -> Iterator[dict]:
    tight = Durations.from_parameters("normal", [(20, 1), (10, 0.7), (30, 1)], 50)
    plain = hsmm(50)
    model = HSMM(plain.start, plain.transitions, tight, Gaussian([[0], [3], [6]], [[[1]]] * 3))
    x, states = model.sample(STEPS // 10, bench.seed)
    size = STEPS // 100

    def first(n: int) -> Problem:
        return Problem(x[:n], states[:n], Gaussian())

    ours = bench.times(lambda n: partial(fit_hsmm, first(n)), size)
    peer = baseline(partial(fit_hmmlearn, first(size))) if find_spec("hmmlearn") else NOT_RUN
    work = f"`from_restarts`, {size:,} Gaussian steps, four starts"
    yield row("from_restarts", work, ours, "hmmlearn (HMM)", peer, least=2)

    count = N_PROBLEMS if 10 in bench.scales else 3
    problems = [plant(bench.seed + n) for n in range(count)]
    seconds, recovered = solve(fit_hsmm, problems)
    work = f"`from_restarts`, {count} planted problems: {recovered} recovered"
    against, peer = "hmmlearn (HMM)", NOT_RUN
    if find_spec("hmmlearn"):
        their_seconds, recovered = solve(fit_hmmlearn, problems)
        against, peer = f"hmmlearn (HMM), {recovered} recovered", (their_seconds, None)
    yield row("planted", work, {1: seconds}, against, peer, least=2)


def hsmm(longest: int) -> HSMM:
    """Three states with normal durations, and six symbols."""
    durations = Durations.from_parameters("normal", [(12, 3.7), (5, 1.6), (8, 2.3)], longest)
    symbols = np.array([[6, 4, 1, 1, 1, 1], [1, 1, 6, 4, 1, 1], [1, 1, 1, 1, 6, 4]]) / 14
    return HSMM.from_tables([0.5, 0.3, 0.2], (1 - np.eye(3)) / 2, durations.pmf(), symbols)


def symbols(steps: int, seed: int) -> list[np.ndarray]:
    """That many steps of the model, in sequences of 10,000."""
    model, rng = hsmm(50), np.random.default_rng(seed)
    return [model.sample(10_000, rng)[0] for _ in range(steps // 10_000)]


_MHSMM = """
suppressMessages(library(mhsmm))
table <- function(name) unname(as.matrix(read.table(name)))
data <- structure(list(x = scan("x", quiet = TRUE) + 1, N = scan("n", quiet = TRUE)),
                  class = "hsmm.data")
d <- t(table("durations"))
spec <- hsmmspec(init = c(table("start")), transition = table("transitions"),
                 parms.emission = list(B = table("emissions")),
                 dens.emission = function(x, j, model) model$parms.emission$B[j, x],
                 sojourn = list(type = "nonparametric", d = d))
mstep <- function(x, wt) { counts <- rowsum(wt, x); list(B = t(counts) / colSums(counts)) }
if (commandArgs(TRUE) == "fit") {
  used <- system.time(fit <- hsmmfit(data, spec, mstep = mstep, M = nrow(d), maxit = 1))
  answer <- c(fit$loglik, t(fit$model$parms.emission$B))
} else {
  fit <- hsmmfit(list(x = data$x[1:1000], N = 1000), spec, mstep = mstep, M = nrow(d), maxit = 1)
  fit$model[names(spec)] <- spec  # predict needs a fit: give it the starting parameters back
  fit$model$d <- d
  used <- system.time(path <- predict(fit, data))
  answer <- path$s - 1
}
writeLines(sprintf("%.17g", c(used[1] + used[2], answer)), "answer")
"""


def _mhsmm(task: str, model: HSMM, sequences: list[np.ndarray]) -> tuple | None:
    """Seconds and answer of R's mhsmm, timed inside R; None if it is not installed."""
    rscript = shutil.which("Rscript")
    if (
        not rscript
        or subprocess.run([rscript, "-e", "library(mhsmm)"], capture_output=True).returncode
    ):
        return None
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("peer.R").write_text(_MHSMM)
        np.savetxt("x", np.concatenate(sequences), "%d")
        np.savetxt("n", [len(x) for x in sequences], "%d")
        np.savetxt("start", model.start)
        np.savetxt("transitions", model.transitions)
        np.savetxt("durations", model.durations.pmf())
        np.savetxt("emissions", model.emissions.table[:, 0])
        subprocess.run([rscript, "peer.R", task], check=True, stdout=subprocess.DEVNULL)
        answer = np.loadtxt("answer")
    return answer[0], answer[1:]


def _same_update(fitted: HSMM, log_likelihood: float, emissions: np.ndarray) -> bool:
    ours = fitted.history_[0], *fitted.emissions.table.ravel()
    return np.allclose(ours, [log_likelihood, *np.ravel(emissions)], rtol=1e-7, atol=0)


def mhsmm_em(longest: int, sequences: list[np.ndarray]) -> Peer:
    """It agrees if the log-likelihood and the updated emissions are ours."""
    if not (peer := _mhsmm("fit", hsmm(longest), sequences)):
        return NOT_RUN
    return peer[0], _same_update(_one_round(longest, sequences), peer[1][0], peer[1][1:])


def mhsmm_viterbi(longest: int, sequences: list[np.ndarray]) -> Peer:
    """Its path need not be the best one, so it agrees if none is more probable than ours."""
    model = hsmm(longest)
    if not (peer := _mhsmm("decode", model, sequences)):
        return NOT_RUN
    paths = peer[1].astype(int).reshape(len(sequences), -1)
    best, ours = zip(*map(model.decode, sequences), strict=True)
    theirs = [_log_joint(model, *pair) for pair in zip(sequences, paths, strict=True)]
    recomputed = [_log_joint(model, *pair) for pair in zip(sequences, ours, strict=True)]
    agrees = np.allclose(recomputed, best) and (np.subtract(best, theirs) > -1e-6).all()
    return peer[0], agrees


def _log_joint(model: HSMM, x: np.ndarray, path: np.ndarray) -> float:
    first = np.flatnonzero(np.diff(path, prepend=-1))
    states, lengths = path[first], np.diff(first, append=len(path))
    last = first == first[-1]
    lasting = sum(
        model.durations.log_likelihood(j, lengths[states == j], last[states == j]).sum()
        for j in range(model.n_states)
    )
    chances = [[model.start[path[0]]], model.transitions[states[:-1], states[1:]]]
    return lasting + np.log(np.concatenate([*chances, model.emissions.table[path, 0, x]])).sum()


def _categorical_hmm() -> Any:
    """hmmlearn's quicker implementation, with the parameters of `_geometric`."""
    from hmmlearn.hmm import CategoricalHMM

    model, peer = (
        _geometric(),
        CategoricalHMM(3, n_iter=1, init_params="", implementation="scaling"),
    )
    stay = model.durations.stay
    peer.startprob_, peer.emissionprob_ = model.start, model.emissions.table[:, 0]
    peer.transmat_ = np.diag(stay) + (1 - stay[:, None]) * model.transitions
    return peer


def hmmlearn_em(sequences: list[np.ndarray]) -> Peer:
    """It agrees if our engine, given geometric durations, does."""
    if not find_spec("hmmlearn"):
        return NOT_RUN
    x, lengths = np.concatenate(sequences)[:, None], list(map(len, sequences))
    seconds, peer = timed(lambda: _categorical_hmm().fit(x, lengths))
    ours = _one_hmm_round(sequences)
    return seconds, _same_update(ours, peer.monitor_.history[0], peer.emissionprob_)


def hmmlearn(method: str, sequences: list[np.ndarray]) -> Peer:
    if not find_spec("hmmlearn"):
        return NOT_RUN
    peer = getattr(_categorical_hmm(), method)
    seconds, theirs = timed(partial(_each, peer, [x[:, None] for x in sequences]))
    ours = _each(getattr(_geometric(), method), sequences)
    if method == "decode":  # paths may tie, so their probabilities are compared
        theirs, ours = ([best for best, _ in found] for found in (theirs, ours))
    return seconds, np.allclose(theirs, ours)
