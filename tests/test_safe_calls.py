"""Slips that are easy to make from Python, and what compiled kernels keep between processes."""

import os
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from traces import SCREEN, lose, staircase

from aerogaze import compiled, gaze
from aerogaze.classifiers import Network
from aerogaze.datasets.radar import simulate_radar
from aerogaze.markov import HSMM, Categorical, Durations, PomegranateHMM
from aerogaze.recordings import InputError, Recording, read, read_fixations
from aerogaze.study import scanning
from aerogaze.study.own import Monitor

TIME = np.arange(0, 5, 0.004)


def test_thresholds_are_keywords_and_leave_no_trace():
    recording = lose(staircase(TIME), 1.3, 1.55)

    def count(kind, samples, **thresholds):
        return (gaze.detect_events(samples, **thresholds)["kind"] == kind).sum()

    assert count("blink", gaze.clean(recording, longest_blink=0.1)) == 0
    assert count("blink", gaze.clean(recording)) == 1
    assert count("saccade", gaze.clean(recording), smallest_saccade=8) == 1  # of 6, 10, 7 and 7°
    assert count("saccade", gaze.clean(recording)) == 4
    with pytest.raises(TypeError, match="longest_blink"):
        gaze.clean(recording, longest_blnk=0.1)
    with pytest.raises(ValueError, match="above zero"):
        gaze.clean(recording, longest_blink=-1)


def test_neither_a_patch_nor_an_edit_to_another_file_leaves_a_stale_kernel(tmp_path):
    head = "from aerogaze.compiled import kernel\n"
    inner = head + "SIZE = 2\n@kernel\ndef inner(x):\n    return SIZE {} x\n"
    outer = head + "from inner import inner\n@kernel\ndef outer(x):\n    return inner(x)\n"
    (tmp_path / "inner.py").write_text(inner.format("*"))
    (tmp_path / "outer.py").write_text(outer)

    def answer_and_hits(patch="pass"):
        program = (
            f"import inner; {patch}; from outer import outer; "
            "print(outer(5), len(outer.stats.cache_hits))"
        )
        return subprocess.check_output([sys.executable, "-Bc", program], cwd=tmp_path).split()

    assert answer_and_hits("inner.SIZE = 3") == [b"15", b"0"]
    assert answer_and_hits() == [b"10", b"0"]
    assert answer_and_hits() == [b"10", b"1"]
    (tmp_path / "inner.py").write_text(inner.format("+"))
    assert answer_and_hits() == [b"7", b"0"]


def test_a_kernel_works_where_no_folder_can_be_written(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(os, "makedirs", refuse)
    with pytest.raises(RuntimeError, match="no locator"):
        compiled.njit(cache=True)(lambda x: x + 1)
    assert compiled.kernel(lambda x: x + 1)(1) == 2


def test_a_table_or_a_list_gets_advice():
    recording = staircase(TIME)
    for reader in (read, read_fixations):
        with pytest.raises(InputError, match=r"Recording\(table, screen\)"):
            reader(recording.samples)
    with pytest.raises(InputError, match="take each in turn"):
        gaze.measure([recording])
    with pytest.raises(InputError, match="`clean` returns"):
        gaze.detect_events(recording.samples)


def test_areas_may_be_a_dictionary():
    halves = {
        "left": {"rectangle": [0, 0, 900, 1080]},
        "right": {"rectangle": [900, 0, 1920, 1080]},
    }
    dwells = gaze.measure(staircase(TIME), halves).dwells()
    assert dwells["area"].tolist() == ["right", "left", "right"]
    with pytest.raises(ValueError, match="rectangle = "):
        gaze.measure(staircase(TIME), {"left": [0, 0, 900, 1080]})


@pytest.mark.parametrize(
    ("scale", "said"), [([1000, 1, 1], "milliseconds"), ([1, 1 / 1920, 1 / 1080], "0 and 1")]
)
def test_wrong_units_are_refused_offline_and_live(scale, said):
    recording = simulate_radar(0, minutes=1).recording
    samples = recording.samples[["time", "x", "y"]] * scale
    with pytest.raises(InputError, match=said):
        gaze.measure(Recording(samples, SCREEN))
    with pytest.raises(InputError, match=said):
        Monitor(recording, (), None, None, 0.2).update(samples)


def test_a_short_table_is_one_scanpath():
    dwells = pd.DataFrame({"area": [*"ABA"], "onset": range(3), "offset": range(1, 4)})
    assert scanning.stretches(dwells).to_dict("list") == {"sequence": [0] * 3, "item": [*"ABA"]}


def test_results_have_a_short_repr():
    recording = staircase(TIME)
    measured = gaze.measure(replace(recording, name="P1"))
    sequences = gaze.make_sequences(measured.windows().assign(recording="P1"), steps=1)
    assert repr(measured.recording) == "<Recording 'P1': 1,250 samples in deg>"
    assert repr(measured) == "<Measurement of 'P1': 9 events>"
    assert repr(sequences) == "<Sequences: 1 of 1 windows and 44 features>"


def test_a_network_of_ones_own_repeats_and_leaves_the_generators_alone():
    def small(steps, n_features):
        import keras

        layers = [
            keras.layers.Flatten(),
            keras.layers.Dropout(0.5),
            keras.layers.Dense(2, "softmax"),
        ]
        return keras.Sequential([keras.Input((steps, n_features)), *layers])

    def fitted(seed):
        x = np.random.default_rng(0).normal(size=(20, 2, 3))
        return Network(small, 1, seed).fit(x, np.arange(20) % 2).weights_[0]

    first = fitted(1)
    before = random.getstate()
    assert np.array_equal(fitted(1), first)
    assert not np.array_equal(fitted(2), first)
    assert random.getstate() == before


def test_without_pomegranate_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pomegranate.distributions", None)
    emissions = Categorical.from_table([[0.9, 0.1], [0.2, 0.8]])
    hmm = HSMM([0.5, 0.5], [[0, 1], [1, 0]], Durations.geometric([0.5, 0.5]), emissions)
    with pytest.raises(ImportError, match=r"\[pomegranate\]"):
        PomegranateHMM(hmm).decode([0, 1])


def test_inspect_prints_any_name_in_a_windows_encoding(tmp_path):
    rows = ["person,time_ms,x,y", *(f"Łukasz,{10 * n},{500 + n},600" for n in range(40))]
    (tmp_path / "gaze.csv").write_text("\n".join([*rows, ""]), "utf-8")
    command = [sys.executable, "-m", "aerogaze.study.cli", "inspect", tmp_path / "gaze.csv"]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"\\u0141ukasz" in said
