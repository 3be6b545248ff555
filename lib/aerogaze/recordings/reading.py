"""Recognising a file by its content, and handing it to its reader."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from aerogaze.recordings import fixations, plain
from aerogaze.recordings.assembly import subsample, usual_origin
from aerogaze.recordings.files import as_path, naming, texts_in
from aerogaze.recordings.labels import named_after
from aerogaze.recordings.names import UNITS, check_columns
from aerogaze.recordings.recording import InputError, NoTable, NotSamples, Recording, Screen
from aerogaze.recordings.tables import Table, find_table, possible_tables
from aerogaze.recordings.vendors import bids, eyelink, gazepoint, pupil_labs, smi, tobii

# Each export is known by the columns that its header must have.
VENDORS = [
    ("smi_iview", smi.IVIEW, smi.read_iview),
    ("smi_begaze", smi.BEGAZE, smi.read_begaze),
    ("pygaze_tobii", tobii.PYGAZE, tobii.read_studio),
    ("tobii_studio", tobii.STUDIO_2, tobii.read_studio),
    ("tobii_studio", tobii.STUDIO_3, tobii.read_studio),
    ("tobii_pro_lab", tobii.PRO_LAB, tobii.read_pro_lab),
    ("pupil_core", pupil_labs.CORE, pupil_labs.read_core),
    ("pupil_core", pupil_labs.SURFACE, pupil_labs.read_core),
    ("pupil_neon", pupil_labs.NEON, pupil_labs.read_neon),
    ("gazepoint", gazepoint.GAZEPOINT, gazepoint.read_gazepoint),
]
NOT_GAZE = (
    "gaze samples need a time, an x and a y. If it has them under other names, give those in "
    '`columns`, such as time = "Zeit", x = "Blick X", y = "Blick Y".'
)


def read(
    path: str | PathLike[str],
    screen: Screen | None = None,
    columns: Mapping[str, str] | None = None,
) -> list[Recording]:
    """Read the gaze samples of a tracker's export or a plain table; see docs/formats.md.

    Parameters
    ----------
    path
        The file, or the folder of a Pupil Labs export.
    screen
        Supplies the geometry, or replaces the file's.
    columns
        Maps roles to column names and states units: ``{"time": "Zeit", "time_unit": "ms"}``. It
        adds to a recognised export, but with `x` and `y` it reads the file as a plain table.

    Returns
    -------
    list of Recording
        Each is named after its file, followed by "#" and its labels if the file has several.

    Raises
    ------
    InputError
        With the cause and the fix, for a file that cannot be read for certain.
    """
    path = as_path(path)
    columns = columns or {}
    with naming(path):
        check_columns(columns)  # a mistake here comes before any complaint about the file
        if path.is_dir():
            path = _export_in(path)
        format_name, recordings = _recognise(path, columns)
        # The files of a BIDS recording's eyes all give the same recording.
        file = bids.EYE_LABEL.sub("", path.name) if format_name == "bids" else path.name
        stated: dict[str, Any] = {"screen": screen} if screen else {}
        stated |= {k: v for k, v in columns.items() if k in ("gaze_unit", "origin", "pupil_unit")}
        if recordings and "origin" not in columns and format_name != "plain":
            stated["origin"] = _origin(recordings, format_name, columns.get("gaze_unit"))
        return named_after(file, recordings, format=format_name, **stated)


def _origin(recordings: list[Recording], format_name: str, stated_unit: str | None) -> str:
    """A vendor's own origin. Other programs borrow its columns, so the usual one is checked."""
    first = recordings[0]
    is_stated = first.origin != "top-left" or (format_name == "eyelink" and first.resolution)
    if is_stated or first.gaze_unit == "norm":  # gaze may be far off a surface
        return first.origin
    positions = pd.concat(subsample(one.samples) for one in recordings)
    return usual_origin(positions, stated_unit or first.gaze_unit)


def files_behind(path: Path) -> list[Path]:
    """Every file whose change could change what is read from `path`."""
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.suffix == ".csv")
    files = [path, *pupil_labs.companions(path)]
    if bids.FILE_NAME.fullmatch(path.name):
        files += [file for folder in path.absolute().parents for file in folder.glob("*.json")]
        files += path.parent.glob("*_physio*")
    return sorted(filter(Path.is_file, files))


def _export_in(folder: Path) -> Path:
    for name in ("gaze.csv", "gaze_positions.csv"):
        if (folder / name).is_file():
            return folder / name
    raise InputError("It is a folder. Name one of the exports in it.")


def _recognise(path: Path, columns: Mapping[str, str]) -> tuple[str, list[Recording]]:
    texts = texts_in(path)
    if texts[0].head[0].startswith("** CONVERTED FROM"):
        return "eyelink", eyelink.read_eyelink(texts[0])
    if bids.FILE_NAME.fullmatch(path.name) and columns.keys() <= UNITS.keys():
        return "bids", bids.read_bids(path, columns.get("time_unit", ""))
    if any(map(columns.get, fixations.OWN_ROLES)):
        raise NotSamples(NotSamples.ADVICE)
    try:
        table = find_table(
            texts, lambda t: bool(_vendors(t) or plain.is_plain(t)), NOT_GAZE, columns
        )
    except NoTable:
        if any(eyelink.SIGNATURE.match(line) for line in texts[0].head):
            return "eyelink", eyelink.read_eyelink(texts[0])
        if any(fixations.layout_of(t) for text in texts for t in possible_tables(text, columns)):
            raise NotSamples(NotSamples.ADVICE) from None
        raise
    names_gaze = columns.keys() & {"x", "x_left", "x_right"} and not tobii.names_image(table)
    if not _vendors(table) or (names_gaze and plain.is_plain(table)):
        return "plain", plain.read_plain(table)
    if "pupil" in columns:  # vendors have one for each eye
        table.given = {role: name for role, name in columns.items() if role != "pupil"}
        table.given |= dict.fromkeys(["pupil_left", "pupil_right"], columns["pupil"])
    name, _, reader = _vendors(table)[0]
    return name, reader(table)


def _vendors(table: Table) -> list[Any]:
    return [vendor for vendor in VENDORS if table.has(*vendor[1])]
