"""The Keras networks and the baselines, as scikit-learn estimators.

TensorFlow loads when a network is first built, and no sooner.
"""

from aerogaze.classifiers.classifier import MODELS, Classifier, balanced_rows, make_classifier
from aerogaze.classifiers.networks import NETWORKS, Network, build_network
from aerogaze.classifiers.storage import load_classifier, save_classifier

__all__ = [
    "MODELS",
    "NETWORKS",
    "Classifier",
    "Network",
    "balanced_rows",
    "build_network",
    "load_classifier",
    "make_classifier",
    "save_classifier",
]
