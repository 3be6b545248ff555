"""Hidden states of a study's dwells: fitting, decoding, and the HSMM against the HMM."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from aerogaze.evaluation import person_folds
from aerogaze.markov import Pooled
from aerogaze.study import perception
from aerogaze.study.own.analysing.design import sides_of
from aerogaze.study.own.analysing.requirements import Skip, require_people, scanned
from aerogaze.study.own.loading.measured import Measured
from aerogaze.study.own.loading.timeline import STALEST_S
from aerogaze.study.perception import Recogniser
from aerogaze.study.perception.validation import held_out_likelihoods
from aerogaze.study.run import Run

# Below these a fit is mostly noise.
FEWEST_DWELLS = 200
FEWEST_LABELS = 10
MOST_AREAS = 200  # the HSMM has weights for every pair of areas


class SharedObserver(perception.PooledObserver):
    """Pooled, with no random effects, which would absorb a difference between groups."""

    def emissions(self) -> Pooled:
        return replace(super().emissions(), alike=True)


def by_trial(dwells: pd.DataFrame) -> pd.DataFrame:
    """With each trial as a recording of its own, so that no sequence spans two."""
    return dwells.assign(recording=dwells["trial"])


def fit_states(run: Run, data: Measured) -> Recogniser:
    """Fit a hidden semi-Markov model (HSMM) to everybody's dwells.

    Parameters
    ----------
    run
        Gives the seed, and caches the fit.
    data
        A measured study. Perception labels guide the fit if they agree with gaze at all.

    Returns
    -------
    Recogniser
        A term for the person or the phase would absorb the difference in occupancy that is to be
        tested. So there are random effects only where all contrasts are within people, and terms
        for the phases only where labels fix what the states mean.
    """
    dwells = _few_areas(data)
    if len(dwells) < FEWEST_DWELLS:
        raise Skip(f"there are {len(dwells)} dwells, and hidden states need {FEWEST_DWELLS}")
    is_between = any(one.design == "between" for one in sides_of(data, data.trials[[]]))
    observer = SharedObserver if is_between else perception.PooledObserver
    trials = by_trial(dwells).drop(columns="phase")
    levels = dwells["label"].value_counts()
    try:
        method = _chosen_method(run, data, trials, perception.Method(observations=observer.fit))
        if (levels >= FEWEST_LABELS).sum() == len(perception.STATES) == method.states:
            labelled = method._replace(fitting="guided")
            guided = run.cached(perception.fit_perception, dwells, labelled, run.seed)
            if set(guided.names) == set(perception.STATES):
                return guided
        return run.cached(perception.fit_perception, trials, method, run.seed)
    except ValueError as error:
        raise Skip(f"the HSMM cannot be fitted ({error})") from None


def decode_states(data: Measured, recogniser: Recogniser) -> pd.Series:
    """Each dwell's most probable state. A model without phases reads each trial by itself."""
    knows_phases = bool(getattr(recogniser.observer, "phases", ()))
    return recogniser.decode(data.dwells if knows_phases else by_trial(data.dwells))


def _few_areas(data: Measured) -> pd.DataFrame:
    dwells = scanned(data)
    if (areas := dwells["area"].nunique()) > MOST_AREAS:
        raise Skip(f"there are {areas:,} areas, and the HSMM takes at most {MOST_AREAS}")
    return dwells


def _chosen_method(
    run: Run, data: Measured, dwells: pd.DataFrame, method: perception.Method
) -> perception.Method:
    """Of the study's choices, the one under which people held out are likeliest."""
    pairs = product(data.study.choices.states, data.study.choices.family)
    methods = [method._replace(states=states, family=family) for states, family in pairs]
    if len(methods) == 1:
        return methods[0]
    require_people(data, data.dwells, "dwells for a choice of model")
    folds = person_folds(dwells["person"], run.profile.folds, run.seed)
    jobs = [(dwells, test, method, run.seed) for method, test in product(methods, folds)]
    scores = np.concatenate(run.map(held_out_likelihoods, jobs, "Choices"))
    return methods[scores.reshape(len(methods), -1).mean(axis=1).argmax()]


def states_at_probes(data: Measured, recogniser: Recogniser) -> pd.DataFrame:
    """Find the hidden state before each probe, from the dwells that had ended by then.

    Parameters
    ----------
    data
        A measured study with probes.
    recogniser
        From `fit_states`.

    Returns
    -------
    pandas.DataFrame
        Each probe, with the likeliest ``state``, and each state's probability as ``p_<state>``.
    """
    if "probes" not in data.sheets:
        raise Skip("the study has no probes")
    filtered = recogniser.filter(data.dwells)
    known = filtered.add_prefix("p_").assign(
        state=filtered.idxmax(axis=1), **data.dwells[["recording", "person", "offset"]]
    )
    probes = data.sheets["probes"][["recording", "onset", "correct"]].astype({"recording": str})
    found = pd.merge_asof(
        probes,
        known.astype({"recording": str}).sort_values("offset"),
        left_on="onset",
        right_on="offset",
        by="recording",
        tolerance=STALEST_S,
    )
    if found["state"].isna().all():
        raise Skip("no probe comes soon after a dwell")
    return found.dropna(subset="state").drop(columns="offset")


def compare_recognisers(run: Run, data: Measured) -> pd.DataFrame:
    """Compare the HSMM and the HMM on a study's labels of perception, with people held out.

    Parameters
    ----------
    run
        Gives the folds and the seed.
    data
        A measured study with a sheet of perception or of reports.

    Returns
    -------
    pandas.DataFrame
        The held-out dwells of `perception.cross_validate`.
    """
    if not data.sheets.keys() & {"perception", "reports"}:
        raise Skip("the study file names no sheet of perception labels or spoken reports")
    dwells = _few_areas(data)
    labelled = dwells.dropna(subset="label")
    require_people(data, labelled, "perception labels")
    if (labelled["label"].value_counts() >= FEWEST_LABELS).sum() < 2:
        raise Skip(f"too few labels: two levels need {FEWEST_LABELS} labelled dwells each")
    pairs = product(perception.MODELS, ("pooled", "areas", "gaussian"))
    methods = [perception.Method(model, seen, "guided") for model, seen in pairs]
    own = dwells[dwells["person"].isin(labelled["person"])]
    try:
        return perception.cross_validate(run, own, methods).dwells
    except ValueError as error:
        raise Skip(f"a training fold is too small ({error})") from None
