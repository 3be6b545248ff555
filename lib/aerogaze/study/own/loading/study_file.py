"""Reading and checking a `study.toml`. Every complaint names the key and the fix."""

import math
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from glob import glob
from os import PathLike
from pathlib import Path
from typing import Any

from PIL import Image

from aerogaze.gaze import OUTSIDE, Area, parse_areas
from aerogaze.gaze.dwells import SHORTEST_DWELL_S
from aerogaze.markov.durations import FAMILIES
from aerogaze.paths import report_folder
from aerogaze.recordings import InputError, SceneCamera, Screen
from aerogaze.recordings.files import decode, naming
from aerogaze.recordings.names import check_columns, normalise, tidy

FORMAT = 1
SHEETS = ("phases", "forgetting", "perception", "reports", "probes", "people", "areas")
FLAT = ("width_px", "height_px", "width_mm", "height_mm", "distance_mm")
GLASSES = ("width_px", "height_px", "width_deg", "height_deg")
NUMBER = (int, float)
TOP_KEYS = {"format": int, "title": str, "simulated": bool, "models": str, "recordings": list}
TOP_KEYS |= {"picture": str}
TOP_KEYS |= dict.fromkeys(("screen", "areas", "sheets", "tasks", "markers", "choices"), dict)
SOURCE_KEYS = {"file": str, "person": str, "screen": dict, "columns": dict}
SHEET_KEYS = {"file": str, "offset": NUMBER, "marker": str, "clock": str}
CHOICE_KEYS = {"states": (int, list), "family": (str, list), "exclude": (str, list)}
CHOICE_KEYS |= {"measures": (str, list), "predict": (str, list)}
CHOICE_KEYS |= {"stretch": NUMBER, "window": NUMBER}  # type: ignore[dict-item]
CHOICE_KEYS |= {"shortest_dwell": NUMBER, "least_tracked": NUMBER, "exclude_doubtful": bool}  # type: ignore[dict-item]
MOST_STATES = 12
TARGETS = ("phase", "group")
WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
KINDS = {
    (int, list): "a whole number, or several in [brackets]",
    (str, list): "text in quotation marks, or several in [brackets]",
    (str, dict): "text in quotation marks, or a table in { braces }",
    int: "a whole number, without quotation marks",
    NUMBER: "a number, without quotation marks or a unit",
    str: "text in quotation marks",
    bool: "true or false",
    list: "a list; each [[recordings]] heading has two pairs of brackets",
    dict: "a table, under a [heading] or in { braces }",
}


@dataclass(frozen=True)
class Source:
    """One file of gaze. `name` is its path as the report shows it."""

    path: Path
    name: str
    person: str
    screen: Screen | None  # its own, which replaces the file's
    columns: Mapping[str, str]
    study_screen: Screen | None = None  # for a file that states no geometry
    from_path: bool = False  # its person is named after its file or folder
    phase: str = ""  # from its path


@dataclass(frozen=True)
class Choices:
    """What [choices] says. Among several `states` or families, held-out likelihood decides."""

    states: Sequence[int] = (3,)
    family: Sequence[str] = ("normal",)
    shortest_dwell: float = SHORTEST_DWELL_S
    exclude: Sequence[str] = ()
    least_tracked: float = 0
    exclude_doubtful: bool = False
    measures: tuple[str, ...] = ()
    predict: Sequence[str] = ()
    stretch: float | None = None
    window: float | None = None


@dataclass(frozen=True)
class Study:
    """What a `study.toml` says, with its paths made absolute."""

    path: Path
    title: str
    simulated: bool
    sources: list[Source]
    areas: list[Area]
    sheets: dict[str, Path]
    tasks: dict[str, list[str]]
    models: Path | None
    clocks: dict[str, dict[str, Any]]  # how each sheet is aligned
    markers: dict[str, dict[str, str]]  # by kind of sheet and value
    choices: Choices
    picture: Path | None


def load_study(path: str | PathLike[str]) -> Study:
    """Read and check a study file; see docs/your-study.md.

    Parameters
    ----------
    path
        A TOML file. Paths in it count from its folder.

    Returns
    -------
    Study
        For `measure`.

    Raises
    ------
    InputError
        For a mistake, with the key and the fix.
    """
    file = Path(path).expanduser().absolute()
    with naming(path):
        try:
            settings = tomllib.loads(
                decode(file.read_bytes()).replace("\r\n", "\n").replace("\r", "\n")
            )
        except UnicodeDecodeError:
            raise InputError("It is not UTF-8 text. Save it as UTF-8 in your editor.") from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"It is not valid TOML: {error}. Text needs straight quotation marks, a decimal "
                "needs a point, paths use / (not \\), and a name with spaces or accents needs "
                "quotation marks."
            ) from None
        return _study(file, settings)


def _study(file: Path, settings: dict[str, Any]) -> Study:
    if str({k.lower(): v for k, v in settings.items()}.get("format")) != str(FORMAT):
        raise InputError(
            f"format: this aerogaze reads format {FORMAT}. Put format = {FORMAT} on the first "
            "line, or update aerogaze if the file is newer."
        )
    settings = _checked(settings, "", TOP_KEYS)
    if not settings.get("recordings"):
        raise InputError('recordings: add a [[recordings]] heading, and under it file = "...".')
    sources: dict[Path, Source] = {}
    for number, entry in enumerate(settings["recordings"], start=1):
        for source in _sources(file, entry, f"recordings[{number}]", settings.get("screen", {})):
            if sources.setdefault(source.path.resolve(), source) is not source:
                raise InputError(f"recordings[{number}].file: {source.name} is listed twice.")
    try:
        areas = parse_areas({tidy(k): _lower(v) for k, v in settings.get("areas", {}).items()})
    except ValueError as error:
        raise InputError(str(error)) from None
    named = _checked(settings.get("sheets", {}), "sheets.", dict.fromkeys(SHEETS, (str, dict)))
    clocks = {kind: _sheet(entry, f"sheets.{kind}") for kind, entry in named.items()}
    sheets = {
        k: _existing(file, clock.pop("file", ""), f"sheets.{k}") for k, clock in clocks.items()
    }
    tasks = _tasks(settings.get("tasks", {}), [] if "areas" in sheets else [a.name for a in areas])
    if "reports" in sheets and not tasks:
        raise InputError('tasks: sheets.reports needs a [tasks] table, such as speed = ["B", "D"].')
    models, picture = (
        _existing(file, settings[name], name) if name in settings else None
        for name in ("models", "picture")
    )
    if picture:
        with naming("picture"), Image.open(picture) as image:
            image.verify()
    # A pattern such as *.csv also matches the sheets.
    others = {file.resolve(), *(sheet.resolve() for sheet in sheets.values())}
    return Study(
        path=file,
        title=settings.get("title", file.stem),
        simulated=settings.get("simulated", False),
        sources=[source for path, source in sources.items() if path not in others],
        areas=areas,
        sheets=sheets,
        tasks=tasks,
        models=models,
        clocks=clocks,
        markers=_markers(settings.get("markers", {})),
        choices=_choices(settings.get("choices", {})),
        picture=picture,
    )


def _sheet(entry: Any, where: str) -> dict[str, Any]:
    entry = _checked({"file": entry} if isinstance(entry, str) else entry, f"{where}.", SHEET_KEYS)
    if entry.get("clock", "export") != "export" or entry.keys() >= {"clock", "marker"}:
        raise InputError(f'{where}.clock: give either clock = "export" or a marker.')
    if not math.isfinite(entry.get("offset", 0)):
        raise InputError(f"{where}.offset: give the seconds to add to the sheet's times.")
    return entry


def _markers(table: Any) -> dict[str, dict[str, str]]:
    markers = _checked(table, "markers.", {"phases": dict, "probes": dict, "forgetting": str})
    if "forgetting" in markers:
        markers["forgetting"] = {"forgot": markers["forgetting"]}
    if "probes" in markers:
        answers = {"correct": str, "wrong": str}
        markers["probes"] = _checked(markers["probes"], "markers.probes.", answers)
    for kind, patterns in markers.items():
        if not patterns or not all(isinstance(text, str) and text for text in patterns.values()):
            raise InputError(f"markers.{kind}: give each marker's text in quotation marks.")
    return {kind: {tidy(k): tidy(v) for k, v in own.items()} for kind, own in markers.items()}


def _choices(table: Any) -> Choices:
    given = _checked(table, "choices.", CHOICE_KEYS)
    for name in given.keys() & {"states", "family", "exclude", "measures", "predict"}:
        given[name] = tuple(given[name]) if isinstance(given[name], list) else (given[name],)
    choices = Choices(**given)
    counts = [type(n) is int and 2 <= n <= MOST_STATES for n in choices.states]
    families = [family in FAMILIES for family in choices.family]
    for name, right, advice in (
        ("states", counts and all(counts), f"whole numbers from 2 to {MOST_STATES}"),
        ("family", families and all(families), f"one or more of {list(FAMILIES)}"),
        ("exclude", all(isinstance(n, str) and n for n in choices.exclude), "names in quotes"),
        ("measures", all(isinstance(n, str) and n for n in choices.measures), "names in quotes"),
        ("predict", all(name in TARGETS for name in choices.predict), '"phase", "group" or both'),
        ("stretch", 0.5 <= given.get("stretch", 1) <= 86_400, "seconds, from 0.5 to 86400"),
        ("window", 0.5 <= given.get("window", 1) <= 3600, "seconds, from 0.5 to 3600"),
        ("shortest_dwell", 0 <= choices.shortest_dwell <= 5, "seconds, from 0 to 5"),
        ("least_tracked", 0 <= choices.least_tracked <= 1, "a share, from 0 to 1"),
    ):
        if not right:
            raise InputError(f"choices.{name}: give {advice}.")
    return choices


def _lower(table: Any) -> Any:
    return {k.lower(): v for k, v in table.items()} if isinstance(table, dict) else table


def suggest(word: str, choices: Collection[str]) -> str:
    """The likeliest correction of a word, or else the choices."""
    close = get_close_matches(word, choices, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {list(choices)[:12]}."


def _checked(table: Any, where: str, kinds: Mapping[str, Any]) -> dict[str, Any]:
    """The table with its keys in lower case, once each is known and has the right kind of value."""
    if not isinstance(table, dict):
        raise InputError(f"{where[:-1]}: write it as {KINDS[dict]}.")
    for name, value in _lower(table).items():
        if name not in kinds:
            misplaced = name in TOP_KEYS and "Move it above the first [heading]."
            raise InputError(f"{where}{name}: no such key. {misplaced or suggest(name, kinds)}")
        kind = kinds[name]
        if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
            raise InputError(f"{where}{name}: {value!r} should be {KINDS[kind]}.")
    return _lower(table)


def _screen(table: Any, where: str) -> Screen | None:
    sizes = _checked(table, f"{where}.", dict.fromkeys(FLAT + GLASSES, NUMBER))
    if not sizes:
        return None
    glasses = sizes.keys() & {"width_deg", "height_deg"}
    needed = GLASSES if glasses else FLAT
    for name in sorted(sizes.keys() ^ set(needed)):
        raise InputError(
            f"{where}.{name}: {'remove' if name in sizes else 'add'} it. A screen has "
            f"{', '.join(FLAT)}; glasses have {', '.join(GLASSES)}."
        )
    for name, size in sizes.items():
        # Smaller than this is a size in centimetres or metres.
        least = 150 if name == "distance_mm" else 60 if name.endswith("mm") else 1
        if not least <= size <= (360 if name.endswith("deg") else 100_000):
            raise InputError(
                f"{where}.{name}: {size} is implausible. Give it in {name.split('_')[1]}."
            )
    return SceneCamera.from_field_of_view(**sizes) if glasses else Screen(**sizes)


def _sources(file: Path, entry: Any, where: str, shared_screen: Any) -> list[Source]:
    entry = _checked(entry, f"{where}.", SOURCE_KEYS)
    if not entry.get("file"):
        raise InputError(f'{where}.file: add file = "path/of/the/export", or a pattern with *.')
    shared = _screen(shared_screen, "screen")
    screen = _screen(entry.get("screen", {}), f"{where}.screen")
    columns = _lower(entry.get("columns", {}))
    with naming(f"{where}.columns"):
        check_columns(columns)
    names = _matching(file, entry["file"])
    if not names:
        raise InputError(f"{where}.file: nothing in {file.parent} matches {entry['file']!r}.")
    sources = []
    for name, parts in names.items():
        path = _outside_report(file, name, f"{where}.file")
        person = entry.get("person", "{person}" if "person" in parts else "")
        from_path = "{" in person
        for part, text in {"folder": path.parent.name, "file": stem(path.name), **parts}.items():
            person = person.replace(f"{{{part}}}", text)
        source = Source(
            path,
            name=tidy(Path(name).as_posix()),
            person=tidy(person),
            screen=screen,
            columns=columns,
            study_screen=shared,
            from_path=from_path,
            phase=tidy(parts.get("phase", "")),
        )
        sources.append(source)
    return sources


def _matching(file: Path, pattern: str) -> dict[str, dict[str, str]]:
    """The files that fit a pattern, each with what its {person} and {phase} stand for."""
    stars = re.sub(r"\*?(\{(person|phase)\}\*?)+", "*", pattern)
    if "*" not in stars:
        return {pattern: {}}
    # Only the star is special: brackets are common in file names.
    escaped = stars.replace("[", "[[]").replace("?", "[?]")
    found = sorted(glob(escaped, root_dir=file.parent, recursive=True))
    names = [name for name in found if (file.parent / name).is_file()]
    names = [name for name in names if not _in_report(file, name)]
    if stars == pattern:
        return {name: {} for name in names}
    expression = ""
    for part in re.split(r"(\*\*/|\*+|\{person\}|\{phase\})", Path(pattern).as_posix()):
        if part in ("{person}", "{phase}"):
            role = part.strip("{}")
            repeated = f"(?P<{role}>" in expression
            expression += f"(?P={role})" if repeated else f"(?P<{role}>[^/]+?)"
        else:
            expression += WILDCARDS.get(part, re.escape(part))
    fits = {name: re.fullmatch(expression, Path(name).as_posix(), re.I) for name in names}
    return {name: fit.groupdict() for name, fit in fits.items() if fit}


def stem(name: str) -> str:
    """A file's name without its folder and extension.

    >>> stem("raw/p.01.csv.gz")
    'p.01'
    """
    return Path(name.removesuffix(".gz")).stem


def _in_report(file: Path, name: str) -> bool:
    return (file.parent / name).resolve().is_relative_to(report_folder(file).resolve())


def _outside_report(file: Path, name: str, where: str) -> Path:
    if _in_report(file, name):
        raise InputError(f"{where}: {name} is in the report, which each run rewrites. Copy it out.")
    return file.parent / name


def _existing(file: Path, name: str, where: str) -> Path:
    path = _outside_report(file, name, where)
    if not name or not path.exists():
        raise InputError(f"{where}: {name!r} does not exist. Paths count from {file.parent}.")
    return path


def _tasks(table: Mapping[str, Any], areas: list[str]) -> dict[str, list[str]]:
    known = {normalise(name, "area") for name in (OUTSIDE, *areas)}
    for task, needs in table.items():
        if not (isinstance(needs, list) and needs and all(isinstance(n, str) for n in needs)):
            raise InputError(f'tasks.{task}: list the areas that it needs, such as ["B", "D"].')
        for need in needs:
            if areas and normalise(tidy(need), "area") not in known:
                raise InputError(f"tasks.{task}: {need!r} is not an area. {suggest(need, areas)}")
    return {tidy(task): [tidy(need) for need in needs] for task, needs in table.items()}
