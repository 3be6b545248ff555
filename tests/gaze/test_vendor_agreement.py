"""The detector against the events that vendors' software wrote into real exports."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from traces import SCREEN

from aerogaze.gaze import clean, detect_events
from aerogaze.recordings import SceneCamera, Screen, read

# The files state no geometry, so these are usual ones.
STUDIO = Screen(1280, 1024, 338, 270, 600)
GLASSES = SceneCamera.from_field_of_view(1280, 960, 60, 46)
CORE = SceneCamera.from_field_of_view(1280, 720, 103, 54)


def studio(path):
    rows = pd.read_csv(path, sep="\t", index_col=False).dropna(subset="ValidityLeft")
    return rows["FixationIndex"]


def pro_lab(path):
    rows = pd.read_csv(path, sep="\t")
    return rows["Eye movement type index"].where(rows["Eye movement type"] == "Fixation")


def begaze(path):
    rows = pd.read_csv(path, sep="\t").query("`Category Group` == 'Eye'")
    return rows["Index Binocular"].where(rows["Category Binocular"] == "Visual Intake")


def eyelink(path):
    lines = [line.split() for line in path.read_text().splitlines() if line[:1].strip()]
    time = pd.Series([int(line[0]) for line in lines if line[0].isdigit()])
    spans = [(int(line[2]), int(line[3])) for line in lines if line[0] == "EFIX"]
    number = pd.IntervalIndex.from_tuples(spans, "both").get_indexer(time)
    return pd.Series(number).where(number >= 0)


# The exports of over 5 s with blinks marked, or raw gaze and fixations. The other one from Pro Lab
# used the Raw filter, which calls each sample a fixation.
EXPORTS = {
    "Tobii Studio, 50 Hz, first": ("tobii_studio/all_data_with_loss.tsv", STUDIO, studio),
    "Tobii Studio, 50 Hz, second": ("tobii_studio/all_data_one_eye_lost.tsv", STUDIO, studio),
    "Tobii Studio, 50 Hz, third": ("tobii_studio/quoted_tabs.csv", STUDIO, studio),
    "Tobii Pro Lab, 60 Hz": ("tobii_pro_lab/few_columns.tsv", SCREEN, pro_lab),
    "EyeLink, 1,000 Hz": ("eyelink/mono_1000hz.asc", SCREEN, eyelink),
    "SMI glasses, 60 Hz": ("smi_begaze/glasses_scene_video.txt", GLASSES, begaze),
    "SMI glasses, mapped fixations": ("smi_begaze/glasses_comma_few_columns.txt", GLASSES, None),
    "Pupil Core": ("pupil_core/recording_b/gaze_positions.csv", CORE, None),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_the_docs_give_the_agreement_with_each_vendor(shared, name):
    file, screen, fixations = EXPORTS[name]
    path = shared / "tracker_exports" / file
    (recording,) = read(path, screen)
    events = detect_events(clean(recording))
    cells = ["–"] * 6
    if fixations:
        marks, time = fixations(path).reset_index(drop=True), recording.samples["time"]
        assert len(marks) == len(time)
        runs = time[marks.notna()].groupby((marks != marks.shift()).cumsum())
        theirs = np.array([runs.min(), runs.max() + time.diff().median()])[:, :, None]
        ours = events.query("kind == 'fixation'")[["onset", "offset"]].to_numpy().T[:, None]
        (earlier, sooner), (later, last) = np.minimum(theirs, ours), np.maximum(theirs, ours)
        matched = (sooner - later) / (last - earlier) > 0.5 + 1e-6
        cells[:3] = *matched.shape, matched.sum()
    if recording.blinks is not None:
        unaided = detect_events(clean(replace(recording, blinks=None)))
        cells[3:] = (
            len(recording.blinks),
            *(np.sum(e["kind"] == "blink") for e in (events, unaided)),
        )
    row = f"| {' | '.join(map(str, [name, *cells]))} |"
    assert row in (Path(__file__).parents[2] / "docs/features.md").read_text("utf-8").splitlines()
