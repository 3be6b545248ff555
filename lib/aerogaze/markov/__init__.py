"""The hidden semi-Markov model, its durations and emissions, and the HMM baseline."""

from aerogaze.markov.adapting import Adapting, adapt, log_likelihoods_so_far
from aerogaze.markov.baseline import PomegranateHMM
from aerogaze.markov.diagnostics import ConvergenceWarning
from aerogaze.markov.durations import Durations
from aerogaze.markov.emissions import Categorical, Emissions, Gaussian, LogLikelihoods
from aerogaze.markov.hsmm import HSMM, Filter
from aerogaze.markov.pooled import Pooled
from aerogaze.markov.pooled_fitting import fit_pooled

__all__ = [
    "HSMM",
    "Adapting",
    "Categorical",
    "ConvergenceWarning",
    "Durations",
    "Emissions",
    "Filter",
    "Gaussian",
    "LogLikelihoods",
    "PomegranateHMM",
    "Pooled",
    "adapt",
    "fit_pooled",
    "log_likelihoods_so_far",
]
