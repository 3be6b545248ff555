"""Jin et al.'s 44 features of each window. docs/features.md defines them."""

from collections.abc import Callable, Mapping
from numbers import Real

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy

from aerogaze.gaze.areas import OUTSIDE
from aerogaze.gaze.cleaning import LOOK_AHEAD_S
from aerogaze.gaze.clock import sampling_interval
from aerogaze.gaze.runs import find_runs, run_sums, spread_runs
from aerogaze.gaze.shapes import shapes
from aerogaze.recordings import Screen

# In the order of the paper's tables 1 and 2.
TIME_RELATED = (
    *("fixation_count", "fixation_rate", "fixation_mean", "fixation_hull", "fixation_neighbour"),
    *("fixation_total", "fixation_max", "fixation_density", "blink_count", "blink_rate"),
    *("blink_max", "blink_latest", "blink_total", "saccade_count", "saccade_length_total"),
    *("saccade_length_max", "saccade_length_mean", "saccade_time_total", "saccade_time_mean"),
    *("saccade_time_max", "saccade_speed_mean", "saccade_speed_overall", "pupil_mean"),
)
TIME_INDEPENDENT = (
    *("fixation_median", "fixation_ratio", "fixation_spread", "fixation_range_x", "fixation_sd"),
    *("fixation_skew", "fixation_kurtosis", "fixation_first", "blink_count_sd", "fixation_areas"),
    *("fixation_returns", "fixation_centre", "fixation_centre_weighted", "fixation_range_y"),
    *("saccade_length_median", "saccade_length_sd", "saccade_length_skew"),
    *("saccade_length_kurtosis", "fixation_path", "saccade_global_local", "saccade_spread"),
)
FEATURES = (*TIME_RELATED, *TIME_INDEPENDENT)
ZERO_IF_NONE = (
    *("fixation_count", "fixation_density", "fixation_areas", "fixation_returns", "fixation_path"),
    *("blink_count", "blink_max", "blink_latest", "saccade_count", "saccade_length_total"),
)
# A window's own columns, and those that studies add to it.
OTHER_COLUMNS = ("start", "end", "ready", "tracked", "label", "person", "recording", "lapsed")
DEFINITIONS = 2  # raised when a change of rule moves the features; saved models record it
GLOBAL_SACCADE_DEG = 2.0
WINDOW_S, OVERLAP_S = 5.0, 1.0

Feature = Callable[[pd.DataFrame, pd.DataFrame], float]


def window_features(
    samples: pd.DataFrame,
    events: pd.DataFrame,
    screen: Screen,
    length: float = WINDOW_S,
    overlap: float = OVERLAP_S,
    extra: Mapping[str, Feature] | None = None,
) -> pd.DataFrame:
    """Compute Jin et al.'s 44 features (their tables 1 and 2) in sliding windows.

    Parameters
    ----------
    samples
        From `clean`.
    events
        From `detect_events`. Events with an ``area`` use those areas, and others a 3 × 3 grid.
    screen
        For the features that count the cells of a grid.
    length
        Of a window, in seconds. Jin et al. use 5.
    overlap
        The seconds that a window shares with the next. Jin et al. use 1.
    extra
        Features of your own, by name. Each is a function from one window's samples and events to a
        number.

    Returns
    -------
    pandas.DataFrame
        A row for each whole window, with ``start`` and ``end`` (s); ``ready``, the time by which a
        live system would know the row; ``tracked``, the share with a gaze position; and the
        features, which docs/features.md defines.
    """
    if not 0 <= overlap < length:
        raise ValueError("A window's overlap must be zero or more, and less than its length.")
    if taken := [name for name in extra or {} if name in (*FEATURES, *OTHER_COLUMNS)]:
        raise ValueError(
            f"The extra feature {taken[0]!r} has the name of another column of the windows. "
            f"Rename it, to 'my_{taken[0]}' for example."
        )
    time = samples["time"].to_numpy()
    starts = window_starts(time, interval := sampling_interval(time), length, overlap)
    return features_at(samples, events, screen, starts, interval, length, extra)


def window_starts(
    time: np.ndarray, interval: float, length: float = WINDOW_S, overlap: float = OVERLAP_S
) -> np.ndarray:
    """When each whole window of these evenly spaced times begins."""
    count = int((time.size * interval - length) / (length - overlap) + 1 + 1e-6)
    return time[0] + (length - overlap) * np.arange(max(count, 0))


def features_at(
    samples: pd.DataFrame,
    events: pd.DataFrame,
    screen: Screen,
    start: np.ndarray,
    interval: float | np.ndarray,
    length: float = WINDOW_S,
    extra: Mapping[str, Feature] | None = None,
) -> pd.DataFrame:
    """`window_features` of the windows that `start` so. Each may have its own `interval`."""
    time = samples["time"].to_numpy()
    windows = pd.DataFrame({"start": start, "end": start + length})
    first, stop = _rows_in(time, windows)

    def seconds(flags: pd.Series) -> pd.Series:
        return pd.Series(run_sums(flags.to_numpy(), first, stop) * interval)

    tracked = seconds(samples["status"].isin(["tracked", "filled"]))
    pupil = samples["pupil"]
    by_kind = {kind: events[events["kind"] == kind] for kind in ("fixation", "saccade", "blink")}
    fixations, saccades, blinks = (_by_window(found, windows) for found in by_kind.values())
    columns = {
        **_fixation_durations(fixations),
        **_fixation_places(fixations),
        **_fixation_areas(fixations, screen),
        **_saccades(saccades),
        **_blinks(blinks, windows, length),
        "fixation_total": _time_inside(by_kind["fixation"], windows),
        "saccade_time_total": _time_inside(by_kind["saccade"], windows),
        "blink_total": _time_inside(by_kind["blink"], windows),
        "pupil_mean": seconds(pupil.fillna(0)) / seconds(pupil.notna()),
    }
    table = pd.DataFrame(columns, index=windows.index, dtype=float)
    table = table.fillna(dict.fromkeys(ZERO_IF_NONE, 0) | {"saccade_global_local": 1})
    table["fixation_rate"] = table["fixation_count"] / tracked
    table["fixation_ratio"] = table["fixation_total"] / length
    table["blink_rate"] = 60 * table["blink_count"] / seconds(samples["status"] != "lost")

    begun, over = _rows_in(events["onset"].to_numpy(), windows)
    last_offset = np.append(-np.inf, events["offset"])[over]
    # Whether a closure was a blink or the start of a loss is known only when it ends.
    shut, opened = find_runs((samples["status"] == "blink").to_numpy())
    last_closure = np.append(-np.inf, time[opened - 1])[np.searchsorted(shut, stop)] + interval
    windows["ready"] = np.max([windows["end"], last_offset, last_closure], axis=0) + LOOK_AHEAD_S
    windows["tracked"] = tracked / length
    windows = windows.join(table[list(FEATURES)].replace(np.inf, np.nan))
    for name, feature in (extra or {}).items():
        spans = zip(first, stop, begun, over, strict=True)
        values = [feature(samples.iloc[a:b], events.iloc[c:d]) for a, b, c, d in spans]
        for value in values:
            if not isinstance(value, Real | np.bool_):
                raise TypeError(
                    f"The feature {name!r} gave {type(value).__name__}. It must `return` one "
                    "number, or np.nan where it has none."
                )
        windows[name] = values
    return windows


def _rows_in(times: np.ndarray, windows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The range of the sorted times in each window. Rounding cannot move one over an edge."""
    first, stop = np.searchsorted(times, windows[["start", "end"]].to_numpy().T - 1e-7)
    return first, stop


def _by_window(events: pd.DataFrame, windows: pd.DataFrame) -> pd.DataFrame:
    """Each event once for every window that holds its onset."""
    rows, window = spread_runs(*_rows_in(events["onset"].to_numpy(), windows))
    return events.iloc[rows].assign(window=window).reset_index(drop=True)


def _time_inside(events: pd.DataFrame, windows: pd.DataFrame) -> pd.Series:
    if events.empty:
        return pd.Series(0.0, windows.index)
    total = np.append(0, np.cumsum(events["duration"])).repeat(2)[1:-1]
    edges = events[["onset", "offset"]].to_numpy().ravel()
    return pd.Series(
        np.interp(windows["end"], edges, total) - np.interp(windows["start"], edges, total)
    )


def _shape(values: SeriesGroupBy, name: str) -> dict[str, pd.Series]:
    sd = values.std()
    varies = sd > 1e-9
    return {
        f"{name}_mean": values.mean(),
        f"{name}_median": values.median(),
        f"{name}_max": values.max(),
        f"{name}_sd": sd,
        f"{name}_skew": values.skew().where(varies),
        f"{name}_kurtosis": values.kurt().where(varies),
    }


def _spread(events: pd.DataFrame) -> pd.Series:
    return events.groupby("window")[["x", "y"]].var(ddof=0).sum(axis=1) ** 0.5


def _from_centre(points: pd.DataFrame) -> pd.Series:
    return (points["x"] ** 2 + points["y"] ** 2) ** 0.5


def _fixation_durations(fixations: pd.DataFrame) -> dict[str, pd.Series]:
    durations = fixations.groupby("window")["duration"]
    return {"fixation_count": durations.size(), **_shape(durations, "fixation")}


def _fixation_places(fixations: pd.DataFrame) -> dict[str, pd.Series]:
    window, duration = fixations["window"], fixations["duration"]
    places = fixations.groupby("window")[["x", "y"]]
    weighted = fixations[["x", "y"]].mul(duration, axis=0).groupby(window).sum()
    extent = places.max() - places.min()
    points = fixations["x"].to_numpy(float) + 1j * fixations["y"].to_numpy(float)
    hull, neighbour = shapes(points, np.append(0, places.size().cumsum()))
    return {
        "fixation_hull": pd.Series(hull, extent.index),
        "fixation_neighbour": pd.Series(neighbour, extent.index),
        "fixation_spread": _spread(fixations),
        "fixation_range_x": extent["x"],
        "fixation_range_y": extent["y"],
        "fixation_first": _from_centre(places.first()),
        "fixation_centre": _from_centre(places.mean()),
        "fixation_centre_weighted": _from_centre(weighted) / duration.groupby(window).sum(),
        "fixation_path": _from_centre(places.diff()).groupby(window).sum(),
    }


def _fixation_areas(fixations: pd.DataFrame, screen: Screen) -> dict[str, pd.Series]:
    x, y = screen.to_pixels(fixations["x"], fixations["y"])
    across, down, window = x / screen.width_px, y / screen.height_px, fixations["window"]
    on_screen = (across >= 0) & (across < 1) & (down >= 0) & (down < 1)

    def cell(n: int) -> pd.Series:
        return pd.Series(np.floor(across * n) * n + np.floor(down * n)).where(on_screen)

    area = fixations["area"] if "area" in fixations else cell(3)
    density = cell(10).groupby(window).nunique() / 100
    return {"fixation_density": density, **_area_counts(area, window)}


def _area_counts(area: pd.Series, window: pd.Series) -> dict[str, pd.Series]:
    area = area.mask(area == OUTSIDE)
    entered = area.notna() & (area != area.groupby(window).shift())
    distinct = area.groupby(window).nunique()
    return {
        "fixation_areas": distinct,
        "fixation_returns": entered.groupby(window).sum() - distinct,
    }


def _saccades(saccades: pd.DataFrame) -> dict[str, pd.Series]:
    window, amplitude = saccades["window"], saccades["amplitude"]
    lengths = amplitude.groupby(window)
    times = saccades["duration"].groupby(window)
    large = (amplitude >= GLOBAL_SACCADE_DEG).groupby(window).sum()
    return {
        **_shape(lengths, "saccade_length"),
        "saccade_count": lengths.size(),
        "saccade_length_total": lengths.sum(),
        "saccade_time_mean": times.mean(),
        "saccade_time_max": times.max(),
        "saccade_speed_mean": (amplitude / saccades["duration"]).groupby(window).mean(),
        "saccade_speed_overall": lengths.sum() / times.sum(),
        "saccade_global_local": (large + 1) / (lengths.size() - large + 1),
        "saccade_spread": _spread(saccades),
    }


def _blinks(blinks: pd.DataFrame, windows: pd.DataFrame, length: float) -> dict[str, pd.Series]:
    durations = blinks.groupby("window")["duration"]
    window = blinks["window"].to_numpy()
    second = blinks["onset"].to_numpy() - windows["start"].to_numpy()[window] + 1e-7
    bins = np.zeros((len(windows), int(np.ceil(length))))
    np.add.at(bins, (window, second.astype(int)), 1)
    return {
        "blink_count": durations.size(),
        "blink_max": durations.max(),
        "blink_latest": durations.last(),
        "blink_count_sd": pd.DataFrame(bins).std(axis=1),
    }
