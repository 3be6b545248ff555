"""What each state emits. A missing observation is equally likely in every state."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from aerogaze.markov import kernels, tables

NOISE_STEPS = 20_000  # enough to estimate the noise from


@runtime_checkable
class Emissions(Protocol):
    """What an HSMM needs of its emissions.

    Two members are optional: a method ``sample`` like the others', and for `HSMM.aic` and
    `HSMM.bic` an attribute ``n_parameters``, the number of free parameters in all states together.
    """

    def encode(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Check a sequence, and list its values. ``x, np.arange(len(x))`` will always do.

        Parameters
        ----------
        x
            T observations.

        Returns
        -------
        values : numpy.ndarray
            R of them, so that a repeated one need be scored only once.
        rows : numpy.ndarray
            Each step's row among them, [T].
        """

    def log_likelihoods(self, values: np.ndarray) -> np.ndarray:
        """Score each value in each state.

        Parameters
        ----------
        values
            From `encode`.

        Returns
        -------
        numpy.ndarray
            The log probability of each value given each state, [R, N].
        """

    def refit(self, values: np.ndarray, weights: np.ndarray, smoothing: float) -> "Emissions":
        """Take the M-step of EM.

        Parameters
        ----------
        values
            From `encode`.
        weights
            Each value's expected count in each state, [R, N].
        smoothing
            A pseudocount, which may be ignored.

        Returns
        -------
        Emissions
            New ones.
        """


@dataclass(eq=False)
class Categorical:
    """Each state emits one of M symbols: equation 4 of Gao et al. (2023).

    A sequence is an array [T] of symbols from 0. With contexts it is [T, 2]: each symbol, and the
    context that it is emitted in, such as the previous symbol. -1 or NaN is missing.

    Parameters
    ----------
    n_symbols
        The number of symbols, M.
    n_contexts
        The number of contexts, C.
    table
        The probabilities, [N, C, M]. Fitting fills them in.
    """

    n_symbols: int
    n_contexts: int = 1
    table: np.ndarray | None = None

    @classmethod
    def from_table(cls, table: ArrayLike) -> Self:
        """Make emissions with known probabilities.

        Parameters
        ----------
        table
            Of each symbol given the state, [N, M], or given the state and context, [N, C, M].

        Returns
        -------
        Categorical
            Ready for an `HSMM`.
        """
        table = np.asarray(table)
        table = tables.checked("emissions", table, 3 if table.ndim == 3 else 2)
        table = table.reshape(len(table), -1, table.shape[-1])
        return cls(table.shape[2], table.shape[1], table)

    @property
    def n_parameters(self) -> int:
        return len(fitted(self.table)) * self.n_contexts * (self.n_symbols - 1)

    def encode(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = self.n_symbols * self.n_contexts
        if self.n_contexts == 1 and x.shape[1:] in ((), (1,)):
            rows = codes("symbols", x.ravel(), self.n_symbols)
        elif x.shape[1:] == (2,):
            symbol = codes("symbols", x[:, 0], self.n_symbols)
            context = codes("contexts", x[:, 1], self.n_contexts)
            rows = np.where((symbol < 0) | (context < 0), -1, context * self.n_symbols + symbol)
        else:
            wanted = "[T]" if self.n_contexts == 1 else "[T, 2], a symbol and its context"
            raise ValueError(f"a sequence must have the shape {wanted}, not {list(x.shape)}")
        return np.arange(-1, size), rows + 1

    def log_likelihoods(self, values: np.ndarray) -> np.ndarray:
        table = fitted(self.table)
        return np.vstack([np.zeros(len(table)), tables.log(table.reshape(len(table), -1).T)])

    def refit(self, values: np.ndarray, weights: np.ndarray, smoothing: float) -> "Categorical":
        counts = weights[1:].T.reshape(-1, self.n_contexts, self.n_symbols)
        old = np.full(counts.shape, 1 / self.n_symbols) if self.table is None else self.table
        return self.from_table(tables.reestimate(old, counts, smoothing))

    def sample(
        self, states: np.ndarray, rng: np.random.Generator, contexts: ArrayLike | None
    ) -> np.ndarray:
        given = np.zeros(len(states), int) if contexts is None else np.asarray(contexts)
        given = codes("contexts", given, self.n_contexts)
        if (contexts is None and self.n_contexts > 1) or len(given) != len(states) or -1 in given:
            raise ValueError("these emissions depend on a context: give one for every step")
        limits = tables.cumulative(fitted(self.table)).reshape(-1, self.n_symbols)
        symbols = kernels.draw_rows(
            limits, states * self.n_contexts + given, rng.random(len(given))
        )
        return symbols if contexts is None else np.c_[symbols, given]


@dataclass(eq=False)
class Gaussian:
    """Each state emits a vector from a multivariate normal distribution.

    A sequence is an array [T, K], in which any entry may be NaN.

    Parameters
    ----------
    means
        Each state's mean vector, [N, K]. Fitting fills it in.
    covariances
        Each state's covariance matrix, [N, K, K]. Fitting fills it in.
    """

    means: np.ndarray | None = None
    covariances: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.means is None and self.covariances is None:
            return
        means = self.means = np.array(self.means, dtype=float)
        spread = self.covariances = np.array(self.covariances, dtype=float)
        if means.ndim != 2 or spread.shape != (*means.shape, means.shape[1]):
            raise ValueError("means must have the shape [N, K], and covariances [N, K, K]")
        if not (np.isfinite(means).all() and np.allclose(spread, spread.mT)):
            raise ValueError("means must be finite, and covariances symmetric")
        if not (np.linalg.eigvalsh(spread) > 0).all():
            raise ValueError("covariances must be positive definite")

    @property
    def n_parameters(self) -> int:
        n_states, width = fitted(self.means).shape
        return n_states * (width + width * (width + 1) // 2)

    def encode(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = x.astype(float).reshape(len(x), -1)
        if np.isinf(values).any():
            raise ValueError("observations must be finite, or NaN where missing")
        if self.means is not None and values.shape[1] != self.means.shape[1]:
            raise ValueError(f"expected {self.means.shape[1]} columns, not {values.shape[1]}")
        return values, np.arange(len(x))

    def log_likelihoods(self, values: np.ndarray) -> np.ndarray:
        means = fitted(self.means)
        covariances = fitted(self.covariances)
        out = np.zeros((len(means), len(values)))
        for steps, known, x in _by_known_columns(values):
            lower = np.linalg.cholesky(covariances[:, known][:, :, known])
            constants = np.log(np.sqrt(2 * np.pi) * lower.diagonal(axis1=1, axis2=2)).sum(1)
            for j, whitening in enumerate(np.linalg.inv(lower)):
                z = np.dot(whitening, x - means[j, known, None])
                out[j, steps] = -0.5 * np.einsum("kt,kt->t", z, z) - constants[j]
        return out.T

    def refit(self, values: np.ndarray, weights: np.ndarray, smoothing: float) -> "Gaussian":
        """The M-step. Each state also gets ``smoothing`` steps of the data's usual noise."""
        noise = np.diag([noise_variance(column) for column in values.T])
        if self.means is None:
            means = np.tile(np.nanmean(values, 0), (weights.shape[1], 1))
            old = np.tile(np.diag(np.nanvar(values, 0)) + noise, (len(means), 1, 1))
        else:
            means = self.means
            old = fitted(self.covariances)
        totals, shifts, scatters = _moments(values, weights, means, old)
        totals = totals[:, None, None]
        used = totals > 1e-9
        # The small ridge keeps a state from collapsing onto one repeated value.
        new = (totals * scatters + smoothing * noise) / np.where(used, totals + smoothing, 1)
        new += 1e-6 * noise
        if self.means is not None:
            used &= (_misfit(new, scatters) < _misfit(old, scatters))[:, None, None]
        return Gaussian(means + shifts, np.where(used, new, old))

    def sample(
        self, states: np.ndarray, rng: np.random.Generator, contexts: ArrayLike | None
    ) -> np.ndarray:
        means = fitted(self.means)[states]
        lower = np.linalg.cholesky(fitted(self.covariances))
        return means + np.einsum("tij,tj->ti", lower[states], rng.standard_normal(means.shape))


@dataclass(eq=False)
class LogLikelihoods:
    """Emissions that were computed elsewhere, which EM leaves as they are.

    A sequence is an array [T, N] of log-likelihoods, and a row with NaN is missing. From a
    classifier, pass log P(state | features) - log P(state).
    """

    def encode(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = x.astype(float, order="C")
        if values.ndim != 2 or np.isposinf(values).any():
            raise ValueError("log-likelihoods must have the shape [T, N], and be below infinity")
        values[np.isnan(values).any(1)] = 0.0
        return values, np.arange(len(x))

    def log_likelihoods(self, values: np.ndarray) -> np.ndarray:
        return values

    def refit(self, values: np.ndarray, weights: np.ndarray, smoothing: float) -> Self:
        return self


def codes(name: str, x: np.ndarray, count: int) -> np.ndarray:
    """``x`` as integers below ``count``, with -1 for missing."""
    if x.dtype.kind == "f":
        x = np.where(np.isnan(x), -1, x)
    fractional = x.dtype.kind == "f" and (x != x.round()).any()
    if x.dtype.kind not in "biuf" or fractional or x.min() < -1 or x.max() >= count:
        raise ValueError(f"{name} must be whole numbers from 0 to {count - 1}, or -1 if missing")
    return x.astype(np.int64, copy=False)


def fitted(parameter: np.ndarray | None) -> np.ndarray:
    if parameter is None:
        raise ValueError("these emissions have no parameters: use from_labels or from_restarts")
    return parameter


def noise_variance(column: np.ndarray) -> float:
    """A variance from the usual change between steps, which outliers and far states leave alone."""
    column = column[~np.isnan(column)]
    if column.size == 0:
        raise ValueError("a column of the observations is missing throughout")
    stride = column.size // NOISE_STEPS + 1
    changes = np.abs(column[1::stride] - column[:-1:stride])
    moved = changes[changes > 1e-10 * np.abs(column[1::stride])]  # by more than rounding
    # The median size of a difference of two normal values is 0.954 of their SD.
    return (np.median(moved) / 0.954 * moved.size / changes.size) ** 2 if moved.size else 1.0


def _moments(
    values: np.ndarray, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each state's total weight, how far its data lies from its mean, and that data's covariance.

    Missing entries count with their mean and variance given the known ones.
    """
    totals = np.zeros(len(means))
    first = np.zeros_like(means)
    second = np.zeros_like(covariances)
    for steps, known, x in _by_known_columns(values):
        regressions = np.linalg.solve(covariances[:, known][:, :, known], covariances[:, known])
        unexplained = covariances - covariances[:, :, known] @ regressions
        for j, w in enumerate(np.ascontiguousarray(weights[steps].T)):
            offsets = x - means[j, known, None]
            total = w.sum()
            totals[j] += total
            first[j] += offsets @ w @ regressions[j]
            second[j] += regressions[j].T @ ((offsets * w) @ offsets.T) @ regressions[j]
            second[j] += total * unexplained[j]
    divisors = np.where(totals > 1e-9, totals, np.inf)
    shifts = first / divisors[:, None]
    squares = (second + second.mT) / (2 * divisors[:, None, None])
    return totals, shifts, squares - shifts[:, :, None] * shifts[:, None]


def _misfit(covariances: np.ndarray, scatters: np.ndarray) -> np.ndarray:
    """For each state, minus twice the log-likelihood of a step, up to a constant."""
    ratios = np.linalg.solve(covariances, scatters)
    return np.linalg.slogdet(covariances)[1] + np.linalg.trace(ratios)


def _by_known_columns(
    values: np.ndarray,
) -> Iterator[tuple[np.ndarray | slice, np.ndarray, np.ndarray]]:
    """For each pattern of known columns: its steps, the columns, and the values [column, step]."""
    known = ~np.isnan(values)
    if known.all():
        yield slice(None), known[0], np.ascontiguousarray(values.T)
        return
    keys = np.ascontiguousarray(known).view(f"V{known.shape[1]}").ravel()
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    for group, columns in enumerate(known[firsts]):
        if columns.any():
            steps = np.flatnonzero(groups == group)
            yield steps, columns, values[steps].T[columns]
