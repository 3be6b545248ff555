"""Recognising a file by its content, and handing it to its reader."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from aerogaze.recordings import bids, eyelink, fixations, gazepoint, plain, pupil_labs, smi, tobii
from aerogaze.recordings.files import naming, texts_in
from aerogaze.recordings.recording import InputError, NotSamples, Recording, Screen
from aerogaze.recordings.tables import Table, find_table, possible_tables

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
    """The recordings in a tracker's export or a plain table; see docs/formats.md.

    `screen` supplies the geometry, or replaces the file's. `columns` reads the file as a plain
    table, and maps roles to its column names and units: {"time": "Zeit", "time_unit": "ms"}.
    A recording is named after its file, followed by "#" and its trial if the file has several.
    Raises InputError, with the cause and the fix, for a file that cannot be read for certain.
    """
    path = Path(path)
    with naming(path):
        if path.is_dir():
            path = _export_in(path)
        format_name, recordings = _recognise(path, columns or {})
    # The files of a BIDS recording's eyes all give the same recording.
    file = bids.EYE_LABEL.sub("", path.name) if format_name == "bids" else path.name
    return [
        replace(
            recording,
            name=f"{file}#{recording.name}" if recording.name else file,
            format=format_name,
            screen=screen or recording.screen,
        )
        for recording in recordings
    ]


def files_behind(path: Path) -> list[Path]:
    """Every file whose change could change what is read from `path`."""
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.suffix == ".csv")
    files = [path, *pupil_labs.companions(path)]
    if bids.FILE_NAME.fullmatch(path.name):
        files += [file for folder in path.absolute().parents for file in folder.glob("*.json")]
        files += path.parent.glob("*_physio.*")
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
    if bids.FILE_NAME.fullmatch(path.name) and not columns:
        return "bids", bids.read_bids(path)

    def vendors(table: Table) -> list:
        return [vendor for vendor in VENDORS if not columns and table.has(*vendor[1])]

    named = [name for role, name in columns.items() if name and role not in plain.UNITS]
    fixations.check_columns(columns)  # a mistake here comes before any complaint about the file
    if columns.keys() & fixations.OWN_ROLES:
        raise NotSamples(NotSamples.ADVICE)
    try:
        table = find_table(
            texts,
            lambda table: bool(vendors(table)) or plain.is_plain(table, columns),
            f"it needs a time, an x, a y and the columns named {named}." if named else NOT_GAZE,
        )
    except InputError:
        if any(eyelink.SIGNATURE.match(line) for line in texts[0].head):
            return "eyelink", eyelink.read_eyelink(texts[0])
        if any(fixations.layout_of(t, columns) for text in texts for t in possible_tables(text)):
            raise NotSamples(NotSamples.ADVICE) from None
        raise
    for name, _, reader in vendors(table):
        return name, reader(table)
    return "plain", plain.read_plain(table, columns)
