"""The hidden semi-Markov model, its durations and emissions, and the HMM baseline."""

from aerogaze.markov.adapting import Adapting, adapt, log_likelihoods_so_far
from aerogaze.markov.baseline import PomegranateHMM
from aerogaze.markov.durations import Durations
from aerogaze.markov.emissions import Categorical, Emissions, Gaussian, LogLikelihoods
from aerogaze.markov.hints import fit_to_hints
from aerogaze.markov.hsmm import HSMM, Filter
from aerogaze.markov.pooled import Pooled

__all__ = [
    "HSMM",
    "Adapting",
    "Categorical",
    "Durations",
    "Emissions",
    "Filter",
    "Gaussian",
    "LogLikelihoods",
    "PomegranateHMM",
    "Pooled",
    "adapt",
    "fit_to_hints",
    "log_likelihoods_so_far",
]
