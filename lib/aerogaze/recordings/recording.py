"""What every reader and simulator returns."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aerogaze.recordings.log import ReadLog

# The first origin of each unit is its usual one. "centre-up" has y growing upwards.
ORIGINS = {
    "px": ("top-left", "bottom-left", "centre-up", "centre-down"),
    "norm": ("top-left", "bottom-left"),
    "deg": ("centre-up", "centre-down"),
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
    width_px, height_px
        The resolution.
    width_mm, height_mm
        The size of the picture.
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
        x, y
            Pixels from the top left.

        Returns
        -------
        x, y : numpy.ndarray
            Degrees right of and below the centre.
        """
        across = (np.asarray(x) / self.width_px - 0.5) * (self.width_mm / self.distance_mm)
        down = (np.asarray(y) / self.height_px - 0.5) * (self.height_mm / self.distance_mm)
        # The same numbers as np.degrees, which is several times slower.
        return np.arctan(across) * (180 / np.pi), np.arctan(down) * (180 / np.pi)

    def to_pixels(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Convert visual angles to positions.

        Parameters
        ----------
        x, y
            Degrees right of and below the centre.

        Returns
        -------
        x, y : numpy.ndarray
            Pixels from the top left.
        """
        across = np.tan(np.radians(x)) * (self.distance_mm / self.width_mm)
        down = np.tan(np.radians(y)) * (self.distance_mm / self.height_mm)
        return (across + 0.5) * self.width_px, (down + 0.5) * self.height_px


class SceneCamera(Screen):
    """The scene image of eye-tracking glasses. Their wide lenses space degrees about evenly.

    It is kept as a curved screen around the eye, so its millimetres are lengths of arc.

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
        width_px, height_px
            The resolution of the scene video.
        width_deg, height_deg
            The field of view.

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
    gaze_unit: str = "px"  # or "norm", a fraction of the screen, or "deg"
    messages: tuple[tuple[float, str], ...] = ()
    notes: tuple[str, ...] = ()
    clock_start: float = 0.0  # the time of its zero on the file's own clock, in seconds
    trial: str = ""
    groups: tuple[str, ...] = ()  # the names in its column of groups
    phases: tuple[tuple[float, str], ...] = ()  # each change in its column of phases
    as_logged: tuple[str, ...] = ()  # the messages' texts, if the reader took something off them
    rows: int = 0  # how many of the file's rows it is made of
    log: ReadLog = field(default_factory=ReadLog, repr=False, compare=False)  # of the whole file


class _Snapshot(NamedTuple):
    """A recording's eyes and blinks, with the samples that they were last known to describe."""

    samples: pd.DataFrame
    each_eye: Mapping[str, pd.DataFrame]
    blinks: tuple | None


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
    name, person
        Whose it is.
    gaze_unit, origin
        "px", "norm" (a fraction of the screen) or "deg"; and "top-left", "bottom-left", "centre-up"
        or "centre-down".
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
    each_eye: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    blinks: tuple[tuple[float, float], ...] | None = None
    _snapshot: _Snapshot | None = field(default=None, compare=False)  # `replace` copies this too

    def __post_init__(self) -> None:
        require_columns(self.samples, ["time", "x", "y"], "The samples need a time, an x and a y.")
        if self.origin not in ORIGINS.get(self.gaze_unit, ()):
            choices = "; ".join(f"{unit} from {' or '.join(at)}" for unit, at in ORIGINS.items())
            raise InputError(
                f"Gaze cannot be in {self.gaze_unit!r} from {self.origin!r}. "
                f"The choices of gaze_unit and origin are: {choices}."
            )
        self._follow_samples()

    def __repr__(self) -> str:
        return f"<Recording {self.name!r}: {len(self.samples):,} samples in {self.gaze_unit}>"

    def __getattribute__(self, name: str) -> Any:
        # Users edit `samples` in place, and nothing tells us so. These two are checked when read.
        if name in ("each_eye", "blinks"):
            self._follow_samples()
        return super().__getattribute__(name)

    def _follow_samples(self) -> None:
        """Bring `each_eye` and `blinks` up to date with `samples`, unless they are new too."""
        fields = vars(self)  # which neither `frozen` nor `__getattribute__` guards
        before = self._snapshot
        if before and not before.samples.equals(self.samples):
            each_eye, blinks = _still_valid(before, self.samples)
            if fields["each_eye"] is before.each_eye:
                fields["each_eye"] = each_eye
            if fields["blinks"] is before.blinks:
                fields["blinks"] = blinks
        now = _Snapshot(self.samples.copy(deep=False), fields["each_eye"], fields["blinks"])
        fields["_snapshot"] = now if now.each_eye or now.blinks is not None else None

    def degrees(self, samples: pd.DataFrame | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Convert gaze to visual angles, whatever its unit and origin.

        Parameters
        ----------
        samples
            One of `each_eye`. By default, the recording's own samples.

        Returns
        -------
        x, y : numpy.ndarray
            Degrees right of and below the centre of the screen.
        """
        samples = self.samples if samples is None else samples
        x = samples["x"].to_numpy(float)
        y = samples["y"].to_numpy(float)
        if self.origin in ("bottom-left", "centre-up"):
            y = -y
        if self.gaze_unit == "deg":
            return x, y
        if self.screen is None:
            raise InputError(
                "Degrees need the screen's size and distance, which this recording lacks: "
                "pass a Screen, or for glasses SceneCamera.from_field_of_view(...)."
            )
        width, height = self.screen.width_px, self.screen.height_px
        if self.gaze_unit == "norm":
            x, y = x * width, y * height
        if self.origin == "bottom-left":
            y = y + height
        elif self.origin != "top-left":
            x, y = x + width / 2, y + height / 2
        return self.screen.to_degrees(x, y)


def _still_valid(before: _Snapshot, samples: pd.DataFrame) -> tuple[dict, tuple | None]:
    """What is left of the eyes and the blinks, now that the samples have changed."""
    old, time = before.samples, samples["time"]
    kept = old[old["time"].isin(time)].reset_index(drop=True)
    only_dropped_rows = kept.equals(samples.reindex(columns=old.columns).reset_index(drop=True))
    if only_dropped_rows:
        each_eye = {name: eye[eye["time"].isin(time)] for name, eye in before.each_eye.items()}
        return each_eye, before.blinks
    has_same_times = old["time"].reindex(samples.index).equals(time)
    return {}, before.blinks if has_same_times else None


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
