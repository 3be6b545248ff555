"""What columns are called, and when two names are the same, in every kind of table."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

import pandas as pd

from aerogaze.recordings.recording import ORIGINS, InputError

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9, "min": 1 / 60, "h": 1 / 3600}
TIME_UNITS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis(econds?)?",
    "us": "us|usecs?|micros(econds?)?",
    "ns": "ns|nanoseconds?",
    "min": "mins?|minutes?",
    "h": "h|hours?",
}
GAZE_UNITS = {"px": "px|pix(els?)?", "norm": "norm(ali[sz]ed)?", "deg": "deg(rees?)?|dva"}
UNITS = {
    "time_unit": tuple(PER_SECOND),
    "gaze_unit": tuple(ORIGINS),
    "origin": ORIGINS["px"],
    "pupil_unit": ("mm", "arbitrary"),
}

_TIME_UNIT = "|".join(TIME_UNITS[unit] for unit in ("s", "ms", "us", "ns"))
_TIME = f"(t|(sample|gaze|recording|elapsed)?time(stamps?)?)(in)?({_TIME_UNIT})?"
_SPAN_UNIT = f"(in)?({'|'.join(TIME_UNITS.values())}|(h+)?m+s+|h+m+|minsec)?"
_SPAN = "(fix(ation)?|dwell|event)?({})(time(stamp)?)?" + _SPAN_UNIT
_GAZE = "(gaze|eye|por)?(pos|position|point|coord|coordinate)?(onsurface|inreferenceimage)?"
_GAZE_UNIT = f"({'|'.join(GAZE_UNITS.values())})?"
_PUPIL = "pupil(size|dia|diam|diameter|area)?"
_VALID = "(is|gaze)?valid(ity)?"

# Each role has patterns over the `key` of a column's name. The first that fits a column decides.
LABELS = {
    "person": (
        "(person|participant|subject)(id|name)?",
        "recordingsessionlabel|(participant|subject|subj)(nr|no|num|number|code)?",
    ),
    "recording": ("recording(id|name|number)?", "file"),
    "trial": ("trial(id|name|number)?", "TRIAL_INDEX", "trial(index|nr|no|num)", "triallabel"),
    "phase": ("phase", "leg", "condition"),
    "group": ("group",),
    "exclude": ("(is)?excluded?",),
    "include": ("(is)?included?|keep",),
    "marker": ("samplemessage", "marker", "message"),
}
COLUMNS = {
    "time": (_TIME, "datetime"),
    "onset": tuple(map(_SPAN.format, ["onset|start", "begin", f"time|{_TIME}", "from"])),
    "offset": (_SPAN.format("offset|end|stop|finish|until"), _SPAN.format("to")),
    "duration": (_SPAN.format("duration|dur"), _SPAN.format("length")),
    "area": ("(area|aoi|roi|areaofinterest|interestarea|instrument)(name|label)?",),
    "kind": ("kind|eventtype|eyemovementtype",),
    "x": (f"({_GAZE}x|x{_GAZE}){_GAZE_UNIT}",),
    "y": (f"({_GAZE}y|y{_GAZE}){_GAZE_UNIT}",),
    "pupil": (f"{_PUPIL}(mm|px)?",),
    "confidence": ("confidence",),
    "valid": ("(is)?valid", "validity|gazevalid"),
    "eye": ("eye(id)?",),
    "sensor": ("sensor",),
    **LABELS,
}
for _side in ("left", "right"):
    _eye = f"({_side}|{_side[0]})(eye)?"
    for _axis in "xy":
        _position = f"{_eye}{_GAZE}{_axis}|{_GAZE}{_axis}{_eye}|{_GAZE}{_eye}{_axis}"
        COLUMNS[f"{_axis}_{_side}"] = (f"({_position}){_GAZE_UNIT}",)
    COLUMNS[f"pupil_{_side}"] = (f"({_eye}{_PUPIL}|{_PUPIL}{_eye})(mm|px)?",)
    COLUMNS[f"valid_{_side}"] = (f"{_eye}{_VALID}|{_VALID}{_eye}",)
SYNC = _SPAN.format("sync")

OUTSIDE = "outside"  # the area of gaze that is in none
WHOSE = ("person", "recording", "trial")  # together they tell recordings apart
BLANKS = ["", "-", ".", "n/a", "N/A", "#N/A", "NA", "NaN", "nan"]
_TYPESET = str.maketrans("‐‑‒–—−‘’‚ʼ´“”„", "------'''''\"\"\"")


def usual(*roles: str) -> dict[str, tuple[str, ...]]:
    """These roles, with the names that they have in any table."""
    return {role: COLUMNS[role] for role in roles}


def check_columns(columns: Mapping[str, str]) -> None:
    """Refuse a user's `columns` that has an unknown role or unit."""
    for role, value in columns.items():
        if role not in COLUMNS | UNITS or not isinstance(value, str):
            raise InputError(
                f"`columns` cannot have {role} = {value!r}. It maps a role to a column's name or "
                f"a unit, and the roles are {', '.join(COLUMNS | UNITS)}."
            )
        if role in UNITS and value not in UNITS[role]:
            raise InputError(f"{role} cannot be {value!r}; choose from {', '.join(UNITS[role])}.")


def tidy(text: str) -> str:
    """Text without padding or NULs, with accents composed."""
    return unicodedata.normalize("NFC", text).replace("\0", "").strip()


def key(name: str) -> str:
    """A column's name, or a keyword, without case, spaces or punctuation.

    >>> key("Recording timestamp [µs] ")
    'recordingtimestampus'
    """
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold().replace("μ", "u"))


def unit_named(name: str, units: Mapping[str, str]) -> str:
    """The unit that a name ends in, or "".

    >>> [unit_named(name, TIME_UNITS) for name in ("Time (ms)", "timeSec", "timestamps")]
    ['ms', 's', '']
    """
    words = re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name)) or [""]
    last = re.sub("^(timestamp|time(?!stamp)|[xy])(?=..)", "", key(words[-1]))
    return next((unit for unit, pattern in units.items() if re.fullmatch(pattern, last)), "")


@lru_cache(4096)  # a file's trials share most of their names
def normalise(name: str, role: str = "person") -> str:
    """What the spellings of one name share: most for a person, and least for an area.

    >>> {normalise(name) for name in ("P01", "p1", "P_01 ")}
    {'p1'}
    >>> [normalise(name, "group") for name in ("1.0", "T-1", "n/a")]
    ['1', 't-1', '']
    >>> normalise("CS\u2013", "area")
    'cs-'
    """
    if (name, role) == (OUTSIDE, "area"):  # ours, and apart from somebody's "Outside"
        return name.upper()
    name = " ".join(name.translate(_TYPESET).split())
    if name in BLANKS and role not in WHOSE:  # somebody's initials may be NA
        return ""
    if role == "area":
        return "" if name == "None" else name.casefold()
    name = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
    name = re.sub(r"^(\d+)[.,]0+$", r"\1", name)
    if role != "person":
        return name
    name = re.sub(r"(?<=[^\W\d_])[\s_-]+(?=\d)", "", name)
    return re.sub(r"(?<!\d)0+(?=\d)", "", name)


def one_spelling(names: pd.Series, role: str) -> pd.Series:
    """Each name in the commonest of its spellings, or "" if it stands for a blank."""
    commonest, spellings = {"": ""}, {}
    counts = names.value_counts()
    for name in sorted(names.unique(), key=lambda name: -counts[name]):  # the first among equals
        spellings[name] = commonest.setdefault(normalise(name, role), name)
    return names.map(spellings)
