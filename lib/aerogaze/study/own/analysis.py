"""The papers' analyses on a measured study. Each raises Skip if the study cannot support it."""

from itertools import product

import pandas as pd

from aerogaze import gaze
from aerogaze.classifiers import Classifier
from aerogaze.evaluation import Estimate, make_folds
from aerogaze.study import forgetting, perception, scanning
from aerogaze.study.own.measuring import Measured
from aerogaze.study.own.output import Skip
from aerogaze.study.run import Run

# Below these a score is mostly noise. They are floors, and no promise of a narrow interval.
FEWEST_PEOPLE = 4
FEWEST_EVENTS = 30
FEWEST_TO_TRAIN = 5
FEWEST_DWELLS = 200
FEWEST_LABELS = 10


def scanned(data: Measured) -> pd.DataFrame:
    """The dwells, provided that gaze moves between areas."""
    if not data.study.areas:
        raise Skip("the study file has no [areas]")
    if data.dwells["area"].nunique() < 2:
        raise Skip("gaze dwells on fewer than two areas; check their corners and the screen")
    return data.dwells


def rule_base(run: Run, data: Measured) -> tuple[pd.DataFrame, Estimate | None]:
    """Each phase's rules, and the lift of those of three or more dwells in people held out."""
    steps = scanning.stretches(scanned(data))
    try:
        rules = scanning.mine_legs(steps)
    except ValueError as error:
        raise Skip(str(error)) from None
    if rules.empty:
        raise Skip(f"no pattern recurs in three unbroken {scanning.STRETCH_S:.0f} s of one phase")
    people = steps["person"].nunique()
    if people < FEWEST_PEOPLE or data.unnamed:
        return rules, None
    counts = scanning.cross_count(
        steps,
        lambda known: scanning.top_rules(scanning.mine_legs(known), shortest=3, per_leg=10),
        min(run.profile.folds, people),
        run.seed,
    )
    return rules, scanning.pooled_lift(counts, run.seed)


def fit_states(run: Run, data: Measured) -> perception.Recogniser:
    """A pooled HSMM of everybody's dwells, guided by the labels if they agree with gaze at all."""
    dwells = scanned(data)
    if len(dwells) < FEWEST_DWELLS:
        raise Skip(f"there are {len(dwells)} dwells, and three states need {FEWEST_DWELLS}")
    if (dwells["label"].value_counts() >= FEWEST_LABELS).sum() == len(perception.STATES):
        method = perception.Method(fitting="guided")
        guided = run.cached(perception.fit_perception, dwells, method, run.seed)
        if set(guided.names) == set(perception.STATES):
            return guided
    return run.cached(perception.fit_perception, dwells, perception.Method(), run.seed)


def _require_people(data: Measured, labelled: pd.DataFrame, what: str) -> int:
    """The number of people, provided that holding some out means what it should."""
    if unnamed := data.unnamed & set(labelled["recording"]):
        raise Skip(f"nobody can be held out until {min(unnamed)} has a person in the study file")
    people = labelled["person"].nunique()
    if people < FEWEST_PEOPLE:
        raise Skip(f"too few people: {people} have {what}, and a comparison needs {FEWEST_PEOPLE}")
    return people


def compare_recognisers(run: Run, data: Measured) -> pd.DataFrame:
    """`perception.cross_validate` of the HSMM and HMM, guided by labels: the held-out dwells."""
    if not data.sheets.keys() & {"perception", "reports"}:
        raise Skip("the study file names no sheet of perception labels or spoken reports")
    dwells = scanned(data)
    labelled = dwells.dropna(subset="label")
    _require_people(data, labelled, "perception labels")
    if (labelled["label"].value_counts() >= FEWEST_LABELS).sum() < 2:
        raise Skip(f"too few labels: two levels need {FEWEST_LABELS} labelled dwells each")
    pairs = product(perception.MODELS, ("pooled", "areas", "gaussian"))
    methods = [perception.Method(model, seen, "guided") for model, seen in pairs]
    own = dwells[dwells["person"].isin(labelled["person"])]
    try:
        return perception.cross_validate(run, own, methods).dwells
    except ValueError as error:
        raise Skip(f"a training fold is too small ({error})") from None


def forgetting_sequences(data: Measured) -> gaze.Sequences:
    """Labelled sequences of the recordings that the sheet of forgetting mentions."""
    if "forgetting" not in data.sheets:
        raise Skip("the study file names no sheet of forgetting events")
    sheet = data.sheets["forgetting"]
    windows = data.windows[data.windows["recording"].isin(sheet["recording"])].assign(label=False)
    if {"mm", "arbitrary"} <= set(data.quality["pupil_unit"]):
        raise Skip("some pupils are in millimetres and some are not; make a study of each tracker")
    for name, own in windows.groupby("recording"):
        onsets = sheet.loc[sheet["recording"] == name, "onset"].dropna()
        windows.loc[own.index, "label"] = gaze.label_windows(own, onsets)
    sequences = gaze.make_sequences(windows)
    index = sequences.index
    _require_people(data, index[index["label"]], "forgetting events after 25 s of tracked gaze")
    counts = index["label"].sum(), (~index["label"]).sum()
    if min(counts) < FEWEST_EVENTS:
        raise Skip(
            f"too few events: {counts[0]} sequences end in forgetting and {counts[1]} do not, "
            f"and a comparison needs {FEWEST_EVENTS} of each"
        )
    return sequences


def compare_classifiers(
    run: Run, sequences: gaze.Sequences, models: dict[str, Classifier], protocol: str
) -> pd.DataFrame:
    """`forgetting.cross_validate` under one protocol: the held-out predictions."""
    index = sequences.index
    n_folds = min(run.profile.folds, index["person"].nunique())
    for fold in make_folds(index, protocol, n_folds, run.seed):
        labels = index["label"].iloc[fold.train]
        if min(labels.sum(), (~labels).sum()) < FEWEST_TO_TRAIN:
            raise Skip(f"too few events: a fold would have under {FEWEST_TO_TRAIN} to learn from")
    return forgetting.cross_validate(run, sequences, models, [protocol], n_folds).predictions


def train_on_all(run: Run, sequences: gaze.Sequences, model: Classifier) -> Classifier:
    """A model fitted to every sequence, for use on new recordings."""
    return run.cached(Classifier.fit, model, sequences.values, sequences.index["label"].to_numpy())
