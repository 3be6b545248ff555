"""The papers' analyses on a measured study. Each raises Skip if the study cannot support it."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from aerogaze import gaze, markov
from aerogaze.classifiers import Classifier
from aerogaze.evaluation import Estimate, person_folds
from aerogaze.evaluation.folds import FEWEST_TO_TRAIN, can_train
from aerogaze.gaze.features import OVERLAP_S, WINDOW_S
from aerogaze.study import forgetting, perception, scanning
from aerogaze.study.forgetting.auditing import DESIGNS
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.output import Skip
from aerogaze.study.own.timeline import STALEST_S
from aerogaze.study.run import Run

# Below these a score is mostly noise. They are floors, and no promise of a narrow interval.
FEWEST_PEOPLE = 4
FEWEST_EVENTS = 30
FEWEST_DWELLS = 200
FEWEST_LABELS = 10
HORIZON_S = WINDOW_S - OVERLAP_S  # so that an event has about one sequence


def scanned(data: Measured) -> pd.DataFrame:
    """The dwells, provided that gaze moves between areas."""
    if "area" not in data.dwells:
        raise Skip("the study file has no [areas], and its files name none")
    if data.dwells["area"].nunique() < 2:
        raise Skip("gaze dwells on fewer than two areas; check [areas] and the screen")
    return data.dwells


def rule_base(run: Run, data: Measured) -> tuple[pd.DataFrame, Estimate | None]:
    """Each phase's rules, and the pooled lift of the top long ones in people held out.

    Each of those also has its own `lift`, `low` and `high`.
    """
    steps = scanning.stretches(data.by_individual(scanned(data)))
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
    keys = ["leg", "pattern"]
    each = [(*key, *scanning.pooled_lift(own, run.seed)) for key, own in counts.groupby(keys)]
    lifts = pd.DataFrame(each, columns=[*keys, "lift", "low", "high"])
    return rules.merge(lifts, "left", keys), scanning.pooled_lift(counts, run.seed)


def fit_states(run: Run, data: Measured) -> perception.Recogniser:
    """A pooled HSMM of everybody's dwells, guided by the labels if they agree with gaze at all."""
    dwells = data.by_individual(scanned(data))
    if len(dwells) < FEWEST_DWELLS:
        raise Skip(f"there are {len(dwells)} dwells, and hidden states need {FEWEST_DWELLS}")
    method, levels = _chosen_method(run, data, dwells), dwells["label"].value_counts()
    if (levels >= FEWEST_LABELS).sum() == len(perception.STATES) == method.states:
        labelled = method._replace(fitting="guided")
        guided = run.cached(perception.fit_perception, dwells, labelled, run.seed)
        if set(guided.names) == set(perception.STATES):
            return guided
    return run.cached(perception.fit_perception, dwells, method, run.seed)


def _chosen_method(run: Run, data: Measured, dwells: pd.DataFrame) -> perception.Method:
    """Of the study's choices, the one under which people held out are likeliest."""
    pairs = product(data.study.choices.states, data.study.choices.family)
    methods = [perception.Method(states=states, family=family) for states, family in pairs]
    if len(methods) == 1:
        return methods[0]
    people = _require_people(data, dwells, "dwells for a choice of model")
    folds = person_folds(dwells["person"], min(run.profile.folds, people), run.seed)
    jobs = [(dwells, list(tested), method, run.seed) for method in methods for _, tested in folds]
    scores = np.concatenate(run.map(_held_out_likelihoods, jobs, "Choices"))
    return methods[scores.reshape(len(methods), -1).mean(axis=1).argmax()]


def _held_out_likelihoods(
    dwells: pd.DataFrame, tested: list[str], method: perception.Method, seed: int
) -> list[float]:
    """Each tested person's log-likelihood per dwell, with their offsets found as decoding does."""
    test, found = dwells["person"].isin(tested), []
    recogniser = perception.fit_perception(dwells[~test], method, seed)
    for _, own in dwells[test].groupby("person"):
        seen = [part for _, part in recogniser.observer.observe(own).groupby(own["recording"])]
        found.append(sum(map(markov.adapt(recogniser.model, seen).score, seen)) / len(own))
    return found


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
    dwells = data.by_individual(scanned(data))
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
    """Labelled sequences, each made only of gaze from before the event that labels it.

    With probes, there is the last sequence before each, and its `label` is a wrong answer.
    Otherwise there is every sequence, labelled by whether forgetting begins within 4 s of its end.
    """
    sheet = data.sheets.get("probes", data.sheets.get("forgetting"))
    if sheet is None:
        raise Skip("the study file names no sheet of forgetting events or probes")
    if data.windows.empty:
        raise Skip("the 44 features need 5 s of raw samples, which a table of fixations lacks")
    if {"mm", "arbitrary"} <= set(data.quality["pupil_unit"]):
        raise Skip("some pupils are in millimetres and some are not; make a study of each tracker")
    windows = data.by_individual(data.windows[data.windows["recording"].isin(sheet["recording"])])
    sequences = gaze.make_sequences(windows)
    label, asked = np.zeros(len(sequences.index), bool), np.zeros(len(sequences.index), bool)
    events: dict = dict(list(sheet.dropna(subset="onset").groupby("recording")))
    for name, rows in sequences.index.groupby("recording").indices.items():
        own, end = events.get(name, sheet[:0]), sequences.index["end"].to_numpy()[rows]
        onset = own["onset"].to_numpy()
        if "probes" in data.sheets:
            last = np.searchsorted(end, onset, "right") - 1
            # Of two probes after one sequence, the first counts.
            fits = (last >= 0) & (onset - end[last] <= STALEST_S) & (np.diff(last, prepend=-1) > 0)
            asked[rows[last[fits]]], label[rows[last[fits]]] = True, ~own["correct"][fits]
        else:
            asked[rows] = True
            label[rows] = np.searchsorted(onset, end + HORIZON_S) > np.searchsorted(onset, end)
    index = sequences.index.assign(label=label)[asked].reset_index(drop=True)
    sequences = replace(sequences, values=sequences.values[asked], index=index)
    _require_people(data, index[index["label"]], "forgetting events after 25 s of tracked gaze")
    counts = index["label"].sum(), (~index["label"]).sum()
    if min(counts) < FEWEST_EVENTS:
        raise Skip(
            f"too few events: {counts[0]} sequences come before forgetting and {counts[1]} do not, "
            f"and a comparison needs {FEWEST_EVENTS} of each"
        )
    return sequences


def compare_classifiers(
    run: Run, sequences: gaze.Sequences, models: dict[str, Classifier], protocol: str
) -> pd.DataFrame:
    """`forgetting.cross_validate` under one protocol: the held-out predictions."""
    index = sequences.index
    n_folds = min(run.profile.folds, index["person"].nunique())
    if not can_train(index, protocol, n_folds, run.seed):
        raise Skip(f"too few events: a fold would have under {FEWEST_TO_TRAIN} to learn from")
    return forgetting.cross_validate(run, sequences, models, [protocol], n_folds).predictions


def audit(run: Run, data: Measured) -> pd.DataFrame:
    """`forgetting.audit` of the study's events or wrong answers, under each of its label rules."""
    sheet = data.sheets.get("probes", data.sheets.get("forgetting"))
    if sheet is None or data.windows.empty:
        raise Skip("that needs raw samples, and forgetting events or probes")
    windows = data.by_individual(data.windows[data.windows["recording"].isin(sheet["recording"])])
    events = sheet[~sheet["correct"]] if "probes" in data.sheets else sheet
    designs = [design for design in DESIGNS if design[1:3] == DESIGNS[0][1:3]]
    found = forgetting.audit(run, windows, events, designs=designs)
    if found.empty:
        raise Skip("there are too few events")
    return found
