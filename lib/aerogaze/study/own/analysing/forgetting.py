"""Classifiers of a study's probes and forgetting, from the gaze before each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from aerogaze import gaze
from aerogaze.classifiers import Classifier, make_classifier
from aerogaze.evaluation.folds import FEWEST_TO_TRAIN, can_train
from aerogaze.gaze.features import OVERLAP_S, WINDOW_S
from aerogaze.study import forgetting
from aerogaze.study.forgetting.auditing import DESIGNS
from aerogaze.study.own.analysing.design import BRIEF_S, fitting_seconds
from aerogaze.study.own.analysing.requirements import Skip, require_people
from aerogaze.study.own.analysing.windows import features, tile
from aerogaze.study.own.loading.measured import Measured
from aerogaze.study.own.loading.timeline import STALEST_S
from aerogaze.study.own.loading.trials import trial_at
from aerogaze.study.run import Run

FEWEST_EVENTS = 30  # below this a score is mostly noise
HORIZON_S = WINDOW_S - OVERLAP_S  # so that an event has about one sequence
LONGEST_WINDOW_S = 25.0  # the span of Jin et al.'s six windows
FEWEST_MINUTES_FOR_RELATIVE = 3  # a shorter recording has too little past to be set against
SCHEDULE_Z = 3  # standard errors: unscheduled events pass this in about one study in a hundred


def window_seconds(data: Measured) -> float:
    """The length of the window before an event: the study's `window`, or what its trials allow."""
    return data.study.choices.window or fitting_seconds(data.trials, BRIEF_S, LONGEST_WINDOW_S)


def _events(data: Measured) -> pd.DataFrame:
    sheet = data.sheets.get("probes", data.sheets.get("forgetting"))
    if sheet is None:
        raise Skip("the study file names no sheet of forgetting events or probes")
    return sheet


def has_sequences(data: Measured) -> bool:
    """Whether the classifiers of forgetting read Jin et al.'s six windows of 44 features.

    Parameters
    ----------
    data
        A measured study with probes or forgetting.

    Returns
    -------
    bool
        True for raw samples in which most events come after 25 s, unless the study sets a
        `window`. Otherwise the classifiers read one window of fixations.
    """
    if data.windows.empty or data.study.choices.window:
        return False
    return not _events(data)["onset"].median() < LONGEST_WINDOW_S + gaze.LOOK_AHEAD_S


def forgetting_sequences(data: Measured, relative: bool = False) -> gaze.Sequences:
    """Label sequences of gaze, each made only of what came before the event that labels it.

    Parameters
    ----------
    data
        A measured study with probes or forgetting.
    relative
        Whether six windows of features are set against their recording's own past.

    Returns
    -------
    Sequences
        With probes, the last sequence before each, whose `label` is a wrong answer. Otherwise
        every sequence, labelled by whether forgetting begins within 4 s of its `end`.
    """
    sheet = _events(data)
    sequences = _candidates(data, sheet, relative)
    label = np.zeros(len(sequences.index), bool)
    asked = np.zeros(len(sequences.index), bool)
    events: dict = dict(list(sheet.dropna(subset="onset").groupby("recording")))
    for name, rows in sequences.index.groupby("recording").indices.items():
        own = events.get(name, sheet[:0])
        end = sequences.index["end"].to_numpy()[rows]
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
    require_people(data, index[index["label"]], "wrong answers or forgetting after tracked gaze")
    counts = index["label"].sum(), (~index["label"]).sum()
    if min(counts) < FEWEST_EVENTS:
        raise Skip(
            f"too few events: {counts[0]} sequences come before forgetting and {counts[1]} do not, "
            f"and a comparison needs {FEWEST_EVENTS} of each"
        )
    return sequences


def _candidates(data: Measured, sheet: pd.DataFrame, relative: bool) -> gaze.Sequences:
    """Unlabelled sequences of the recordings that the sheet mentions, in order of time."""
    if has_sequences(data):
        if {"mm", "arbitrary"} <= set(data.quality["pupil_unit"]):
            raise Skip("some pupils are in millimetres and some are not; make a study of each")
        windows = data.windows[data.windows["recording"].isin(sheet["recording"])]
        windows = gaze.relative_features(windows) if relative else windows
        return gaze.make_sequences(windows)
    spans = {"person": "first", "onset": "min", "offset": "max"}
    recordings = data.trials.groupby("recording").agg(spans)
    length = window_seconds(data)
    if "probes" in data.sheets:
        windows = sheet[["recording"]].join(recordings, on="recording").reset_index(drop=True)
        windows["offset"] = windows["offset"].clip(upper=sheet["onset"].to_numpy())
        windows["onset"] = windows["onset"].clip(lower=windows["offset"] - length)
        windows = windows[windows["onset"] < windows["offset"]]
    else:
        mentioned = recordings[recordings.index.isin(sheet["recording"])].reset_index()
        # A window of a whole short trial would leave no time after it for an event.
        windows = tile(mentioned, data.study.choices.window or length / 2, HORIZON_S)
    windows = windows.sort_values(["recording", "offset"], ignore_index=True)
    found = features(data, windows)
    index = windows.loc[found.index].rename(columns={"onset": "start", "offset": "end"})
    values = found.to_numpy(np.float32)[:, None]
    return gaze.Sequences(values, index.reset_index(drop=True), tuple(found.columns))


def compare_classifiers(
    run: Run, sequences: gaze.Sequences, models: dict[str, Classifier], protocol: str
) -> pd.DataFrame:
    """Cross-validate classifiers on a study's sequences.

    Parameters
    ----------
    run
        Gives the folds and the seed.
    sequences
        From `forgetting_sequences`.
    models
        The classifiers, by name.
    protocol
        "shuffled", "blocked" or "by_person".

    Returns
    -------
    pandas.DataFrame
        The held-out predictions.
    """
    index = sequences.index
    n_folds = min(run.profile.folds, index["person"].nunique())
    if not can_train(index, protocol, n_folds, run.seed):
        raise Skip(f"too few events: a fold would have under {FEWEST_TO_TRAIN} to learn from")
    return forgetting.cross_validate(run, sequences, models, [protocol], n_folds).predictions


def gaze_beyond_history(run: Run, data: Measured) -> tuple[str, pd.DataFrame]:
    """Predict wrong answers or forgetting from time on task and history, with and without gaze.

    Parameters
    ----------
    run
        Gives the folds and the seed.
    data
        A measured study with probes or forgetting.

    Returns
    -------
    model : str
        The model of gaze: the recommended "logistic_relative", or "logistic" for short recordings.
    predictions : pandas.DataFrame
        As from `forgetting.gaze_beyond_history`.
    """
    if "probes" not in data.sheets and (period := _schedule(_events(data))):
        raise Skip(
            f"the events come at multiples of about {period:.0f} s, like the wrong answers to "
            "probes. Gaze can tell when a probe is due, so list every probe in a sheet of probes"
        )
    is_long = data.quality["minutes"].median() >= FEWEST_MINUTES_FOR_RELATIVE
    relative = is_long and has_sequences(data)
    sequences = forgetting_sequences(data, relative)
    index = sequences.index
    # History runs on from one recording to a person's next, where their order is known.
    trials = data.trials.loc[trial_at(data.trials, index, "end")]
    shift = (trials["session_time"] - trials["onset"]).set_axis(index.index)
    session = index["person"].where(shift.notna(), index["recording"])
    index = index.assign(recording=session, end=index["end"] + shift.fillna(0))
    if index["person"].nunique() < 6:  # two folds would leave too few people to learn from
        run = replace(run, profile=replace(run.profile, folds=5))
    delay = 0 if "probes" in data.sheets else HORIZON_S
    model = make_classifier("logistic", run.seed)
    try:
        found = forgetting.gaze_beyond_history(run, replace(sequences, index=index), model, delay)
    except ValueError as error:
        raise Skip(f"too few events in a training fold ({error})") from None
    return forgetting.RECOMMENDED if relative else "logistic", found


def _schedule(events: pd.DataFrame) -> float | None:
    """The period of a schedule of which the events are only some, by a V test of their gaps.

    History cannot know of the occasions that are missing, while gaze may show them.
    """
    gaps = events.groupby("recording")["onset"].diff().dropna()
    shortest = gaps.quantile(0.05)
    if not shortest > 2 * HORIZON_S:
        return None
    for period in shortest * np.linspace(1, 1.5, 11):
        longer = gaps[gaps > 1.5 * period]
        agreement = np.cos(2 * np.pi * longer / period).sum()
        if agreement > SCHEDULE_Z * np.sqrt(len(longer) / 2):
            return period
    return None


def audit(run: Run, data: Measured) -> pd.DataFrame:
    """Audit shuffled cross-validation on a study's own gaze, with its events moved in time.

    Parameters
    ----------
    run
        Gives the folds and the seed.
    data
        A measured study with raw samples, and probes or forgetting.

    Returns
    -------
    pandas.DataFrame
        As from `forgetting.audit`, for each label rule.
    """
    sheet = _events(data)
    windows = data.windows[data.windows["recording"].isin(sheet["recording"])]
    events = sheet[~sheet["correct"]] if "probes" in data.sheets else sheet
    designs = [design for design in DESIGNS if design[1:3] == DESIGNS[0][1:3]]
    found = forgetting.audit(run, windows, events, designs=designs)
    if found.empty:
        raise Skip("there are too few events")
    return found
