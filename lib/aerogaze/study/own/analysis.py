"""The papers' analyses on a measured study. Each raises Skip if the study cannot support it."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from aerogaze.evaluation import Estimate, person_folds
from aerogaze.markov import Pooled
from aerogaze.study import perception, scanning
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.output import Skip
from aerogaze.study.own.trials import LEAST_FILLED, compared_groups, fitting_seconds
from aerogaze.study.perception.validation import held_out_likelihoods
from aerogaze.study.run import Run

# Below these a score is mostly noise. They are floors, and no promise of a narrow interval.
FEWEST_PEOPLE = 4
FEWEST_DWELLS = 200
FEWEST_LABELS = 10
MOST_AREAS = 200  # the HSMM has weights for every pair of areas


class SharedObserver(perception.PooledObserver):
    """Pooled, with no random effects, which would absorb a difference between groups."""

    def emissions(self) -> Pooled:
        return replace(super().emissions(), alike=True)


def scanned(data: Measured) -> pd.DataFrame:
    """The dwells, provided that gaze moves between areas."""
    if "area" not in data.dwells:
        raise Skip("the study file has no [areas], and its files name none")
    if data.dwells["area"].nunique() < 2:
        raise Skip("gaze dwells on fewer than two areas; check [areas] and the screen")
    return data.dwells


def stretch_seconds(data: Measured) -> float:
    """The length of a sequence for the miner: the study's `stretch`, or what its trials allow."""
    return data.study.choices.stretch or fitting_seconds(data.trials, scanning.STRETCH_S)


def stretches(data: Measured) -> pd.DataFrame:
    """`scanning.stretches` of each trial, with each dwell's `trial`, `phase` and `onset`."""
    dwells = data.with_trials(scanned(data))
    seconds = stretch_seconds(data)
    scanpaths = scanning.stretches(_by_trial(dwells), seconds, LEAST_FILLED)
    if scanpaths.empty:
        raise Skip(f"no trial has {seconds:.3g} s of unbroken dwells; set choices.stretch lower")
    return scanpaths.drop(columns="recording").join(dwells[["recording", "trial", "onset"]])


def _by_trial(dwells: pd.DataFrame) -> pd.DataFrame:
    """With each trial as a recording of its own, so that no sequence spans two."""
    return dwells.assign(recording=dwells["trial"])


def rule_base(run: Run, data: Measured) -> tuple[pd.DataFrame, Estimate | None]:
    """Mine each phase's rules, and test the best long ones on people held out.

    Parameters
    ----------
    run
        Gives the folds and the seed.
    data
        A measured study with areas.

    Returns
    -------
    rules : pandas.DataFrame
        As from `scanning.mine_phases`. Those that were tested have a ``lift``, ``low`` and
        ``high``.
    lift : Estimate or None
        Of those together, if there are enough people.
    """
    scanpaths = stretches(data)
    try:
        rules = scanning.mine_phases(scanpaths)
    except ValueError as error:
        raise Skip(str(error)) from None
    if rules.empty:
        raise Skip(f"no pattern recurs in three {stretch_seconds(data):.3g} s stretches of a phase")
    if scanpaths["person"].nunique() < FEWEST_PEOPLE or data.unnamed:
        return rules, None
    counts = scanning.cross_count(
        scanpaths,
        lambda known: scanning.top_rules(scanning.mine_phases(known), shortest=3, per_phase=10),
        run.profile.folds,
        run.seed,
    )
    keys = ["phase", "pattern"]
    each = [(*key, *scanning.pooled_lift(own, run.seed)) for key, own in counts.groupby(keys)]
    lifts = pd.DataFrame(each, columns=[*keys, "lift", "low", "high"])
    return rules.merge(lifts, "left", keys), scanning.pooled_lift(counts, run.seed)


def fit_states(run: Run, data: Measured) -> perception.Recogniser:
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
        tested. So there are random effects only where no groups are compared, and terms for the
        phases only where labels fix what the states mean.
    """
    dwells = _few_areas(data)
    if len(dwells) < FEWEST_DWELLS:
        raise Skip(f"there are {len(dwells)} dwells, and hidden states need {FEWEST_DWELLS}")
    has_groups = len(set(compared_groups(data).values())) > 1
    observer = SharedObserver if has_groups else perception.PooledObserver
    trials = _by_trial(dwells).drop(columns="phase")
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


def decode_states(data: Measured, recogniser: perception.Recogniser) -> pd.Series:
    """Each dwell's most probable state. A model without phases reads each trial by itself."""
    knows_phases = bool(getattr(recogniser.observer, "phases", ()))
    return recogniser.decode(data.dwells if knows_phases else _by_trial(data.dwells))


def _few_areas(data: Measured) -> pd.DataFrame:
    dwells = data.by_individual(scanned(data))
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
    require_people(data, data.by_individual(data.dwells), "dwells for a choice of model")
    folds = person_folds(dwells["person"], run.profile.folds, run.seed)
    jobs = [(dwells, test, method, run.seed) for method, test in product(methods, folds)]
    scores = np.concatenate(run.map(held_out_likelihoods, jobs, "Choices"))
    return methods[scores.reshape(len(methods), -1).mean(axis=1).argmax()]


def require_people(data: Measured, labelled: pd.DataFrame, what: str) -> int:
    """The number of people, provided that holding some out means what it should."""
    if unnamed := data.unnamed & set(labelled["recording"]):
        raise Skip(f"nobody can be held out until {min(unnamed)} has a person in the study file")
    people = labelled["person"].nunique()
    if people < FEWEST_PEOPLE:
        raise Skip(f"too few people: {people} have {what}, and a comparison needs {FEWEST_PEOPLE}")
    return people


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
