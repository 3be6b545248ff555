"""95% intervals from a participant-level bootstrap, since a new study would draw new people."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

RESAMPLES = 2000
Limits = tuple[float, float]
ANY, SHARE, POSITIVE = (-np.inf, np.inf), (0.0, 1.0), (0.0, np.inf)


class Estimate(NamedTuple):
    """A value with its 95% interval.

    Attributes
    ----------
    value : float
        The estimate.
    low : float
        The lower end of its interval.
    high : float
        The upper end of its interval.
    """

    value: float
    low: float
    high: float

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text("{:.3g} (95% interval {:.3g} to {:.3g})".format(*self))


def resampled_counts(n_people: int, seed: int) -> np.ndarray:
    """How often each person is drawn, [1 + RESAMPLES, people]. Row 0 is the sample itself."""
    draws = np.random.default_rng(seed).multinomial(n_people, [1 / n_people] * n_people, RESAMPLES)
    return np.vstack([np.ones(n_people, int), draws])


def standard_error(draws: ArrayLike, n_people: int, by_seed: ArrayLike = ()) -> tuple[float, float]:
    """The bootstrap standard error of a statistic, and its degrees of freedom.

    The bootstrap holds the trained models fixed. `by_seed` gives the statistic for each repeat of
    the training, and adds the variance of their mean, with Welch-Satterthwaite degrees of freedom.
    """
    if n_people < 2 or np.isnan(draws).all():
        return np.nan, np.nan
    of_people = np.nanvar(np.asarray(draws)) * n_people / (n_people - 1)
    return with_seeds(of_people, n_people - 1, by_seed)


def with_seeds(variance: float, df: float, by_seed: ArrayLike) -> tuple[float, float]:
    """The standard error once the variance between seeds is added, and Satterthwaite's df."""
    repeats = np.asarray(by_seed, float)
    repeats = repeats[~np.isnan(repeats)]
    if np.unique(repeats).size < 2:
        return np.sqrt(variance), df
    of_training = repeats.var(ddof=1) / repeats.size
    total = variance + of_training
    return np.sqrt(total), total**2 / (variance**2 / df + of_training**2 / (repeats.size - 1))


def t_interval(value: float, error: float, df: float, limits: Limits = ANY) -> Estimate:
    """A value with Student's 95% interval, kept within `limits`.

    A bootstrap's percentiles would be too narrow: with four people they miss one time in five.
    """
    margin = stdtrit(df, 0.975) * error
    return Estimate(float(value), *np.clip([value - margin, value + margin], *limits).tolist())


def mean_interval(per_person: ArrayLike, seed: int = 0) -> Estimate:
    """Estimate a mean over people, with a participant-level bootstrap.

    Parameters
    ----------
    per_person
        One value for each person; NaN is left out. For a paired test, pass differences.
    seed
        Of the bootstrap.

    Returns
    -------
    Estimate
        The ``value``, and the ``low`` and ``high`` ends of its 95% interval.

    Examples
    --------
    >>> mean_interval([0.6, 0.7, 0.8, 0.9]).value
    0.75
    """
    values = np.asarray(per_person, float)
    values = values[~np.isnan(values)]
    if not values.size:
        return Estimate(np.nan, np.nan, np.nan)
    means = resampled_counts(values.size, seed) @ values / values.size
    return t_interval(means[0], *standard_error(means[1:], values.size))
