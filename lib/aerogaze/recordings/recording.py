"""What every reader and simulator returns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aerogaze.recordings.log import ReadLog

# The first origin of each unit is its usual one. "centre-up" has y growing upwards.
CENTRED = ("centre-up", "centre-down")
ORIGINS = {
    "px": ("top-left", "bottom-left", *CENTRED),
    "norm": ("top-left", "bottom-left", *CENTRED),
    "height": CENTRED,
    "deg": CENTRED,
}


class InputError(ValueError):
    """A file or setting that cannot be used. The message gives the cause and what to do."""


class NoTable(InputError):
    """A file that is empty, or lacks the columns that were looked for."""


class NotSamples(InputError):
    """A table of fixations or dwells, where samples were asked for."""

    ADVICE = (
        "It has a row for each fixation or dwell, not for each sample. Name it under "
        "[[recordings]] in a study file, or use read_fixations."
    )


@dataclass(frozen=True)
class Screen:
    """A flat screen, seen from straight in front of its centre.

    Pixels run right and down from the top left; degrees run right and down from the centre.

    Parameters
    ----------
    width_px
        The horizontal resolution.
    height_px
        The vertical resolution.
    width_mm
        The width of the picture.
    height_mm
        The height of the picture.
    distance_mm
        From the eye to the screen.

    Examples
    --------
    >>> x, y = Screen(1000, 1000, 500, 500, distance_mm=250).to_degrees(1000, 500)
    >>> round(float(x)), round(float(y))
    (45, 0)
    """

    width_px: float
    height_px: float
    width_mm: float
    height_mm: float
    distance_mm: float

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0 < value < np.inf:
                raise InputError(f"The screen's {name} must be above zero, not {value}.")

    def to_degrees(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Convert positions to visual angles.

        Parameters
        ----------
        x
            Pixels from the left edge.
        y
            Pixels from the top edge.

        Returns
        -------
        x : numpy.ndarray
            Degrees right of the centre.
        y : numpy.ndarray
            Degrees below the centre.
        """
        across = (np.asarray(x) / self.width_px - 0.5) * (self.width_mm / self.distance_mm)
        down = (np.asarray(y) / self.height_px - 0.5) * (self.height_mm / self.distance_mm)
        # The same numbers as np.degrees, which is several times slower.
        return np.arctan(across) * (180 / np.pi), np.arctan(down) * (180 / np.pi)

    def to_pixels(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Convert visual angles to positions.

        Parameters
        ----------
        x
            Degrees right of the centre.
        y
            Degrees below the centre.

        Returns
        -------
        x : numpy.ndarray
            Pixels from the left edge.
        y : numpy.ndarray
            Pixels from the top edge.
        """
        across = np.tan(np.radians(x)) * (self.distance_mm / self.width_mm)
        down = np.tan(np.radians(y)) * (self.distance_mm / self.height_mm)
        return (across + 0.5) * self.width_px, (down + 0.5) * self.height_px


class SceneCamera(Screen):
    """The scene image of eye-tracking glasses. Their wide lenses space degrees about evenly.

    It is kept as a curved screen around the eye, so its millimetres are lengths of arc.
    `from_field_of_view` is the easy way to make one.

    Parameters
    ----------
    width_px
        The image's width, in pixels.
    height_px
        Its height, in pixels.
    width_mm
        The length of the arc across it.
    height_mm
        The length of the arc down it.
    distance_mm
        The radius of those arcs.

    Examples
    --------
    >>> x, y = SceneCamera.from_field_of_view(1600, 1200, 100, 75).to_degrees(1200, 600)
    >>> round(float(x)), round(float(y))
    (25, 0)
    """

    @classmethod
    def from_field_of_view(
        cls, width_px: float, height_px: float, width_deg: float, height_deg: float
    ) -> "SceneCamera":
        """Describe a scene camera by the angles that its image spans.

        Parameters
        ----------
        width_px
            The horizontal resolution of the scene video.
        height_px
            Its vertical resolution.
        width_deg
            The horizontal field of view.
        height_deg
            The vertical field of view.

        Returns
        -------
        SceneCamera
            It serves wherever a `Screen` does.
        """
        # At this distance one millimetre of arc is one degree.
        return cls(width_px, height_px, width_deg, height_deg, distance_mm=180 / np.pi)

    def to_degrees(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        across = np.asarray(x) / self.width_px - 0.5
        down = np.asarray(y) / self.height_px - 0.5
        width, height = np.degrees(np.array([self.width_mm, self.height_mm]) / self.distance_mm)
        return across * width, down * height

    def to_pixels(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        across = np.radians(x) * (self.distance_mm / self.width_mm)
        down = np.radians(y) * (self.distance_mm / self.height_mm)
        return (across + 0.5) * self.width_px, (down + 0.5) * self.height_px


@dataclass(frozen=True, kw_only=True)
class Labelled:
    """What a file says about one of its recordings, whether of samples or of fixations."""

    format: str = ""
    gaze_unit: str = "px"
    messages: tuple[tuple[float, str], ...] = ()
    notes: tuple[str, ...] = ()
    clock_start: float = 0.0
    trial: str = ""
    groups: tuple[str, ...] = ()
    phases: tuple[tuple[float, str], ...] = ()
    as_logged: tuple[str, ...] = ()
    rows: int = 0
    log: ReadLog = field(default_factory=ReadLog, repr=False, compare=False)


class _Eyes(dict):
    """Each eye's rows. Read from a recording, it also has the `samples` that it describes."""


class _Blinks(tuple):
    """Marked blinks. Read from a recording, it also has the `samples` that it describes."""


class _OfSamples:
    """A property that describes the samples as they were given, and gives what still holds.

    Users edit `samples` in place, or pass new ones to `dataclasses.replace`, which hands this
    property's value on to the new recording.
    """

    def __init__(self, still_valid: Callable) -> None:
        self.still_valid = still_valid

    def __set__(self, recording: "Recording", value: Any) -> None:
        described = getattr(value, "samples", recording.samples)
        # pandas copies on write, so a shallow copy keeps the values as they are now.
        before = described.copy(deep=False) if value else None
        vars(recording)[self.still_valid.__name__] = value, before

    def __get__(self, recording: "Recording | None", owner: type) -> Any:
        if recording is None:
            return None  # the field's default
        value = self.still_valid(*vars(recording)[self.still_valid.__name__], recording.samples)
        if value is not None:
            value.samples = recording.samples
        return value


def _valid_eyes(eyes: Mapping | None, before: pd.DataFrame, samples: pd.DataFrame) -> _Eyes:
    if not eyes or before.equals(samples):
        return _Eyes(eyes or {})
    if not _only_lacks_rows(samples, before):
        return _Eyes()
    return _Eyes({name: eye[eye["time"].isin(samples["time"])] for name, eye in eyes.items()})


def _valid_blinks(blinks: tuple | None, before: pd.DataFrame, samples: pd.DataFrame) -> Any:
    if not blinks:
        return None if blinks is None else _Blinks()
    has_same_times = before["time"].reindex(samples.index).equals(samples["time"])
    return _Blinks(blinks) if has_same_times or _only_lacks_rows(samples, before) else None


def _only_lacks_rows(samples: pd.DataFrame, before: pd.DataFrame) -> bool:
    kept = before[before["time"].isin(samples["time"])].reset_index(drop=True)
    return kept.equals(samples.reindex(columns=before.columns).reset_index(drop=True))


@dataclass(frozen=True, repr=False)
class Recording(Labelled):
    """One unbroken recording of one person, as `read` and the simulators return it.

    Parameters
    ----------
    samples
        A row for each sample, with ``time`` (s from the first), and ``x``, ``y`` and ``pupil`` in
        the tracker's own units. A lost sample is NaN.
    screen
        The geometry, which degrees need.
    name
        What the report calls it.
    person
        Whose it is.
    gaze_unit
        "px"; "deg"; "norm", which spans the screen from 0 to 1, or from -1 to 1 if centred; or
        "height", a fraction of the screen's height.
    origin
        "top-left", "bottom-left", or with y growing up or down, "centre-up" or "centre-down".
    pupil_unit
        "mm" or "arbitrary".
    each_eye
        For two eyes, each one's samples on the same clock. An eye may have only some of the rows,
        and its ``x`` and ``y`` are all NaN if the file has only its pupil.
    blinks
        The (onset, offset) of each blink that the vendor marked, or None if the file has no such
        marks. This and `each_eye` follow your changes to `samples`.
    messages
        The (time, text) of each marker that the tracker logged.
    notes
        What the reader assumed or found wrong.
    resolution
        The screen's width and height in pixels, where the file states them.
    eyes
        Which eyes were recorded, where the file says.
    time_restarts
        Whether its rows are of several recordings that the file does not mark.
    format
        The kind of export, as docs/formats.md names it.
    clock_start
        The time of its zero on the file's own clock, in seconds.
    trial
        Its trial, if the file has a column of them.
    groups
        The names in its column of groups.
    phases
        The (time, name) of each change in its column of phases.
    as_logged
        The markers' texts before any offset was taken off them.
    rows
        How many of the file's rows it is made of.
    log
        The whole file's notes, and its rows that were left out.

    Examples
    --------
    >>> samples = pd.DataFrame({"time": [0, 0.01], "x": [960, 970], "y": [540, 540]})
    >>> Recording(samples, Screen(1920, 1080, 531, 299, 650), name="trial 1")
    <Recording 'trial 1': 2 samples in px>
    """

    samples: pd.DataFrame
    screen: Screen | None = None
    name: str = ""
    person: str = ""
    origin: str = "top-left"
    pupil_unit: str = "mm"  # or "arbitrary"
    resolution: tuple[int, int] | None = None  # in pixels, where the file states it
    eyes: str = ""
    time_restarts: bool = False  # the rows are several recordings that the file does not mark
    each_eye: Any = _OfSamples(_valid_eyes)
    blinks: Any = _OfSamples(_valid_blinks)

    def __post_init__(self) -> None:
        require_columns(self.samples, ["time", "x", "y"], "The samples need a time, an x and a y.")
        check_origin(self.gaze_unit, self.origin)

    def __repr__(self) -> str:
        return f"<Recording {self.name!r}: {len(self.samples):,} samples in {self.gaze_unit}>"

    def degrees(self, samples: pd.DataFrame | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Convert gaze to visual angles, whatever its unit and origin.

        Parameters
        ----------
        samples
            One of `each_eye`. By default, the recording's own samples.

        Returns
        -------
        x : numpy.ndarray
            Degrees right of the centre.
        y : numpy.ndarray
            Degrees below the centre.
        """
        samples = self.samples if samples is None else samples
        return in_degrees(samples, self.gaze_unit, self.origin, self.screen)


def check_origin(unit: str, origin: str) -> None:
    """Refuse a unit of gaze that cannot be measured from this origin."""
    if origin not in ORIGINS.get(unit, ()):
        choices = "; ".join(f"{name} from {' or '.join(at)}" for name, at in ORIGINS.items())
        raise InputError(
            f"Gaze cannot be in {unit!r} from {origin!r}. "
            f"The choices of gaze_unit and origin are: {choices}."
        )


def in_degrees(
    positions: pd.DataFrame, unit: str, origin: str, screen: Screen | None
) -> tuple[np.ndarray, np.ndarray]:
    """A table's `x` and `y` as degrees right of and below the centre."""
    x = positions["x"].to_numpy(float)
    y = positions["y"].to_numpy(float)
    if origin in ("bottom-left", "centre-up"):
        y = -y
    if unit == "deg":
        return x, y
    if screen is None:
        raise InputError(
            "Degrees need the screen's size and distance, which this recording lacks: "
            "pass a Screen, or for glasses SceneCamera.from_field_of_view(...)."
        )
    width, height = screen.width_px, screen.height_px
    if unit == "norm":
        extent = 2 if origin in CENTRED else 1
        x, y = x * width / extent, y * height / extent
    elif unit == "height":
        x, y = x * height, y * height
    if origin == "bottom-left":
        y = y + height
    elif origin in CENTRED:
        x, y = x + width / 2, y + height / 2
    return screen.to_degrees(x, y)


def require_columns(table: Any, names: Iterable[str], advice: str) -> None:
    """Refuse anything but a table with these columns."""
    if missing := [name for name in names if name not in getattr(table, "columns", ())]:
        raise InputError(f"This {type(table).__name__} lacks the columns {missing}. {advice}")


def require_recording(recording: object) -> None:
    """Refuse anything but one recording."""
    if not isinstance(recording, Recording):
        raise InputError(
            f"Give one Recording, not a {type(recording).__name__}. `read` returns a list of them, "
            "so take each in turn. For a table of samples, use Recording(table, screen)."
        )
