"""The areas of interest (AOIs) that a vendor's program says each fixation hit."""

import re

import numpy as np
import pandas as pd

from aerogaze.recordings.assembly import judge_time_unit
from aerogaze.recordings.fixation_rows import Fixations, assemble_fixations
from aerogaze.recordings.labels import by_recording
from aerogaze.recordings.log import NOT_A_FIXATION
from aerogaze.recordings.names import PER_SECOND, WHOSE, key, one_spelling
from aerogaze.recordings.recording import InputError
from aerogaze.recordings.tables import Table
from aerogaze.recordings.vendors import tobii

DASH = r"\s[-–\s]\s"


def rarest(hits: pd.Series) -> pd.Series:
    """One area for each fixation in the index of `hits`.

    An area inside another has fewer hits, so it wins, as the smaller of two shapes does.
    """
    hits = hits.iloc[hits.map(hits.value_counts()).argsort(kind="stable")]
    return hits[~hits.index.duplicated()]


def split_joined(cells: pd.Series, notes: list[str]) -> pd.Series:
    """A row for each of the hits that Gazepoint joined with dashes.

    A name may have a dash of its own, so a cell is only split around a name from a shorter cell.
    """
    known: dict[str, None] = {}

    def split(cell: str) -> list[str]:
        for name in known:
            before, found, after = f"-{cell}-".partition(f"-{name}-")
            if found:
                return [*split(before[1:]), name, *split(after[:-1])]
        return [cell] if cell else []

    hits = {}
    for cell in sorted(cells.unique(), key=len):
        hits[cell] = split(cell)
        known |= dict.fromkeys(hits[cell])
    if joined := [cell for cell in hits if len(hits[cell]) > 1]:
        notes.append(f"Names such as {joined[:3]} are taken as several areas; the rarest wins.")
    return cells.astype(str).map(hits).explode().dropna()


def read_pro_lab_fixations(table: Table) -> list[Fixations]:
    """The fixations in a table of samples.

    A fixation is in the area that at least half of its samples hit.
    """
    hits = table.find("aoihit.+")
    types = _movement_types(table, hits)
    rows, marks = tobii.pro_lab_rows(
        table,
        {name: name for name in hits} | {f"index {name}": index for name, index in types.items()},
        {name: name for name in types} | {"stimulus": "presentedstimulusname"},
    )
    per_second = PER_SECOND[table.units["time"] or judge_time_unit(rows["time"], table.log.notes)]
    rows = table.log.leave_out(rows, ~np.isfinite(rows["time"]), "no time")
    rows = rows.assign(time=rows["time"] / per_second, line=rows.index)
    interval = rows["time"].diff().abs().median()
    rows["zero"] = by_recording(rows)["time"].transform("min")

    # A fixation is a run of samples with one index, in the first column that calls them one.
    event = rows.filter(WHOSE).assign(image=-1, number=0.0)
    for place, name in reversed(list(enumerate(types))):
        fixating = rows[name].map(key) == "fixation"
        event["image"] = event["image"].mask(fixating, place)
        event["number"] = event["number"].mask(fixating, rows[f"index {name}"].fillna(0))
    rows["event"] = (event != event.shift()).any(axis=1).cumsum()
    rows = table.log.leave_out(rows, event["image"] < 0, NOT_A_FIXATION)

    samples = rows.groupby("event")
    fixations = samples.head(1).set_index("event").drop(columns=[*hits, *types])
    fixations = fixations.assign(
        onset=samples["time"].min(),
        offset=samples["time"].max() + interval,
        duration=np.nan,
        x=np.nan,
        y=np.nan,
        rows=samples.size(),
    )
    # An area may have one name on several stimuli.
    images = [_in_brackets(name) for name in table.find("mapped.+")]
    areas = _area_names(hits, [*rows["stimulus"].cat.categories, *images], table.log.notes)
    inside = (rows[hits] == 1).groupby(rows["event"]).mean() >= 0.5
    inside = inside.T.groupby(one_spelling(areas, "area"), sort=False).any().T
    event_at, area_at = np.nonzero(inside.to_numpy())
    fixations["area"] = rarest(pd.Series(inside.columns[area_at], inside.index[event_at]))
    marks = marks.assign(time=marks["time"] / per_second)
    return assemble_fixations(fixations.set_index("line"), table, marks=marks, gaze_unit="px")


def _in_brackets(column: str) -> str:
    return re.sub(r"^.*?\[|\]$", "", column)


def _area_names(hits: list[str], stimuli: list[str], notes: list[str]) -> pd.Series:
    """The area of each column "AOI hit [stimulus - area]". Either name may have a dash."""
    known = "|".join(map(re.escape, sorted(filter(None, stimuli), key=len, reverse=True)))
    names = pd.Series(map(_in_brackets, hits), hits)
    areas = names.str.extract(f"^(?:{known}){DASH}(.+)", expand=False)
    after_first_dash = names[areas.isna()].str.replace(f"^.*?{DASH}", "", regex=True)
    if after_first_dash.str.contains(DASH).any():
        notes.append("A stimulus's name is cut at its first dash. Export Presented Stimulus name.")
    return areas.fillna(after_first_dash)


def _movement_types(table: Table, hits: list[str]) -> dict[str, str]:
    """The columns of eye movement types that the hits follow, each with its index's pattern.

    With glasses, hits on an image follow the fixations that were mapped onto it.
    """
    types = {}
    unmapped = set(hits)
    for name in table.find("mappedeyemovementtype(?!index).*"):
        image = key(name).removeprefix("mappedeyemovementtype")
        if on_image := {hit for hit in hits if key(hit).startswith(f"aoihit{image}")}:
            types[name] = f"mappedeyemovementtypeindex{image}"
            unmapped -= on_image
    if unmapped:
        types |= dict.fromkeys(table.find("eyemovementtype"), "eyemovementtypeindex")
    if not types:
        raise InputError("Its AOI hits need the column Eye movement type. Export that too.")
    return types
