"""Whole experiments with a planted effect or with none, from their files to their comparisons."""

import runpy

import numpy as np
import pandas as pd
import pytest

from aerogaze import gaze
from aerogaze.classifiers import make_classifier
from aerogaze.evaluation import pick, scores
from aerogaze.recordings import InputError, read
from aerogaze.study import own
from aerogaze.study.layout import study_files

simulate = runpy.run_path(str(study_files() / "example/fixations/simulate.py"))["simulate"]
FILES = 'format = 1\n[[recordings]]\nfile = "P*.csv"\n'
SCREEN = """[screen]
width_px = 1200
height_px = 800
width_mm = 450
height_mm = 300
distance_mm = 600
[areas]
A.rectangle = [0, 0, 300, 800]
B.rectangle = [300, 0, 600, 800]
C.rectangle = [600, 0, 900, 800]
box.rectangle = [900, 0, 1200, 800]
"""


def measured(folder, study, run=None):
    (folder / "study.toml").write_text(study, "utf-8")
    return own.measure(own.load_study(folder / "study.toml"), run)


def scan(rng, seconds, staring=lambda time: False, probed=lambda time: False, rate=50):
    """Simulated gaze on A, B and C. Staring is long looks, mostly at A; a probe draws it away."""
    time, ends, places = np.arange(0, seconds, 1 / rate), [0.0], []
    while ends[-1] < seconds:
        stares = staring(ends[-1])
        area = rng.choice(3, p=[0.6, 0.2, 0.2] if stares else None)
        places.append(300 * (3 if probed(ends[-1]) else area) + rng.uniform(50, 250))
        ends.append(ends[-1] + (2.5 if stares else 1) * rng.uniform(0.3, 0.6))
    x = np.array(places)[np.searchsorted(ends, time, "right") - 1]
    noise = rng.normal(0, 1.5, (2, time.size))
    columns = {"time_s": time, "x_px": x + noise[0], "y_px": 400 + noise[1], "pupil_mm": 4.0}
    return pd.DataFrame(columns).round(4)


def clear(tests):
    return set(map(tuple, tests.query("p_adjusted < 0.05")[["measure", "contrast"]].to_numpy()))


@pytest.mark.parametrize("planted", [True, False])
def test_a_probe_study_finds_lapses_and_not_the_look_at_the_probe(tmp_path, run, planted):
    rng, sheet = np.random.default_rng(1), ["person,onset,correct"]
    for person in range(6):
        onsets, wrong = 35 * np.arange(1, 17) + rng.uniform(0, 3, 16), rng.random(16) < 0.5
        lapses = onsets[wrong & planted]
        scan(
            rng,
            570,
            lambda t, lapses=lapses: ((lapses - 20 < t) & (t < lapses)).any(),
            # Only wrong answers are followed by the look, so any leak from after them would show.
            lambda t, late=onsets[wrong]: ((late < t) & (t < late + 3)).any(),
        ).to_csv(tmp_path / f"P{person}.csv", index=False)
        sheet += [
            f"p0{person},{t},{'no' if w else 'Yes'}" for t, w in zip(onsets, wrong, strict=True)
        ]
    (tmp_path / "asked.csv").write_text("\n".join(sheet))
    more = '[sheets]\nprobes = "asked.csv"\n[choices]\nstates = 2'
    data = measured(tmp_path, f'{FILES}person = "{{file}}"\n{SCREEN}{more}')
    sequences = own.forgetting_sequences(data)
    asked = data.sheets["probes"].sort_values(["recording", "onset"])
    assert sequences.index["label"].tolist() == (~asked["correct"]).tolist()
    assert (asked["onset"].to_numpy() - sequences.index["end"]).between(0, 6).all()
    models = {"logistic": make_classifier("logistic")}
    auc = scores(own.compare_classifiers(run, sequences, models, "by_person"))["auc"]
    probes = own.states_at_probes(data, own.fit_states(run, data))
    found = clear(own.comparisons(data, own.people_table(data), probes))
    if planted:
        assert auc.low > 0.8
        assert ("p_state 1", "wrong − right") in found
    else:
        assert auc.low < 0.5 < auc.high
        assert not found


@pytest.mark.parametrize("effect", [1, 0])
def test_two_groups_from_fixations_alone(tmp_path, effect):
    simulate(1, effect).sample(frac=1, random_state=0).to_csv(tmp_path / "P.csv", index=False)
    data = measured(tmp_path, FILES)
    people, (patterns, more) = own.people_table(data), own.distinctive_patterns(data, 0)
    assert len(people) == 32
    np.testing.assert_allclose(people.filter(regex="^share_").sum(axis=1), 1)
    tests = own.comparisons(data, people, more=more)
    if not effect:
        assert not clear(tests)
        return
    contrast = "{} − {}".format(*sorted(set(data.groups.values())))
    assert {("share_window", contrast), ("share_airspeed", "approach − cruise")} <= clear(tests)
    sign = 1 if contrast.startswith("expert") else -1
    assert sign * pick(tests, measure="share_window", contrast=contrast).value > 0.1
    best = patterns.loc[patterns["lift"].idxmax()]
    assert best["typical_of"] == "expert"
    assert best["low"] > 1
    assert "heading → altimeter" in best["pattern"]
    with pytest.raises(own.Skip, match="no sheet"):
        own.forgetting_sequences(data)


def pro_lab(folder, planted, people=6):
    """Each export starts at 98.8 s, and its engine fails at another time."""
    rng = np.random.default_rng(2)
    for person in range(people):
        fails = 60 + 5 * person
        rows = scan(rng, 180, lambda t, fails=fails: planted and t > fails)
        events = pd.DataFrame({"time_s": [0, fails], "Event": ["TrialStart", "EngineFailure"]})
        rows = pd.concat([rows, events]).sort_values("time_s").drop(columns="pupil_mm")
        rows["time_s"] = (1000 * (rows["time_s"] + 98.8)).round()
        rows.columns = ["Recording timestamp [ms]", "Gaze point X", "Gaze point Y", "Event"]
        rows.assign(**{"Participant name": f"P{person}"}).to_csv(folder / f"P{person}.csv")


@pytest.mark.parametrize("planted", [True, False])
def test_markers_give_the_phases(tmp_path, planted):
    pro_lab(tmp_path, planted, people=10)
    markers = '[markers.phases]\nnormal = "trialstart"\nfailure = "Engine*"'
    data = measured(tmp_path, FILES + SCREEN + markers)
    failures = data.sheets["phases"].query("value == 'failure'")
    np.testing.assert_allclose(failures["onset"], 60 + 5 * np.arange(10))
    found = clear(own.comparisons(data, own.people_table(data)))
    assert ("share_A", "failure − normal") in found if planted else not found


@pytest.mark.parametrize(
    ("clock", "sheet"),
    [
        ("offset = -10", "onset\nP0,f,70"),
        ('clock = "export"', "onset_ms\nP0,f,158800"),
        ('marker = "EngineFailure"', "onset\nP0,f,0"),
        ('marker = "TrialStart"', "onset,sync\nP0,f,14:03:10,14:02:10"),
        ("", "onset\nP0,f,158.8"),  # copied from a marker's own timestamp
    ],
)
def test_a_sheet_on_another_clock_is_aligned(tmp_path, clock, sheet):
    pro_lab(tmp_path, False, people=1)
    (tmp_path / "legs.csv").write_text(f"person,phase,{sheet}\n")
    data = measured(tmp_path, f'{FILES}{SCREEN}[sheets.phases]\nfile = "legs.csv"\n{clock}')
    assert data.sheets["phases"]["onset"].tolist() == [60]


def test_entropy_does_not_differ_between_a_long_phase_and_a_short_one(tmp_path):
    table = simulate(3, 0, people=30).query("onset < 340")
    table.drop(columns="group").to_csv(tmp_path / "P.csv", index=False)
    data = measured(tmp_path, FILES + '[choices]\nmeasures = "trans*"')
    people = own.people_table(data)
    plain = data.dwells.groupby(["phase", "person"]).apply(gaze.entropies)["transition_entropy"]
    plain = plain.groupby("phase").mean()
    assert plain["cruise"] - plain["approach"] > 0.15
    matched = pick(own.comparisons(data, people))
    assert matched.low < 0 < matched.high


def test_states_that_are_not_there_do_not_differ_between_phases(tmp_path, run):
    # In this null study, the HSMM starts nearly everybody in one state.
    simulate(130, 0, people=12).to_csv(tmp_path / "P.csv", index=False)
    data = measured(tmp_path, FILES + '[choices]\nmeasures = "occupancy*"')
    assert not clear(own.comparisons(data, own.people_table(data, own.fit_states(run, data))))


def test_held_out_likelihood_chooses_the_number_of_states(tmp_path, run):
    rng = np.random.default_rng(0)
    state = np.concatenate([rng.permutation(3) for _ in range(16)]).repeat(25)
    duration = rng.lognormal(np.array([-1, 0, 1])[state], 0.1)
    table = pd.DataFrame({"person": np.arange(1200) // 300, "duration": duration})
    table.assign(onset=duration.cumsum() - duration, area=np.resize(["A", "B"], 1200)).to_csv(
        tmp_path / "P.csv", index=False
    )
    data = measured(tmp_path, FILES + '[choices]\nstates = [2, 3]\nfamily = "gamma"')
    recogniser = own.fit_states(run, data)
    assert len(recogniser.names) == 3
    assert recogniser.model.durations.name == "gamma"


def test_many_trials_in_a_file_measure_as_they_do_apart_and_edits_reach_the_cache(tmp_path, run):
    rng, study = np.random.default_rng(0), FILES + SCREEN
    trials = [scan(rng, s, rate=hz).assign(trial=s) for s, hz in [(14, 50), (3, 50), (10, 60)]]
    for kept in (trials[:1], trials):
        pd.concat(kept).to_csv(tmp_path / "P.csv", index=False)
        data = measured(tmp_path, study, run)
    apart = read(tmp_path / "P.csv", data.study.sources[0].study_screen)
    expected = pd.concat(gaze.measure(one, data.study.areas).windows() for one in apart)
    assert len(expected) == 5
    np.testing.assert_allclose(data.windows[expected.columns], expected, atol=1e-7)


def test_the_monitor_gives_the_offline_answers_in_any_chunks_and_bounded_memory(tmp_path, run):
    rng = np.random.default_rng(4)
    table = scan(rng, 200, lambda t: t % 60 > 40, rate=250)
    table.loc[table["time_s"] % 17 < 0.2, ["x_px", "y_px"]] = np.nan
    table.assign(person="P").to_csv(tmp_path / "P.csv", index=False)
    (tmp_path / "legs.csv").write_text("person,onset,phase\nP,0,up\nP,50.3,down\n")
    more = '[sheets]\nphases = "legs.csv"\n[choices]\nstates = 2\nshortest_dwell = 0.1'
    data, saved = measured(tmp_path, FILES + SCREEN + more), own.SavedModels(tmp_path / "models")
    values = gaze.make_sequences(data.windows).values
    model = make_classifier("logistic").fit(values, np.arange(len(values)) % 15 > 9)
    saved.save_classifier("logistic", model, data)
    saved.save_states(own.fit_states(run, data), data)
    risk, beliefs = saved.predict_forgetting("logistic", data), saved.filter_states(data)
    (recording,) = read(tmp_path / "P.csv", data.screens["P.csv"])

    def replay(edges):
        monitor = saved.monitor(recording, data.study.areas)
        monitor.begin_phase("up", 0)
        monitor.begin_phase("down", 50.3)
        starts = [0, *edges[:-1]]
        chunks = (recording.samples[a:b] for a, b in zip(starts, edges, strict=True))
        return monitor, pd.DataFrame(map(monitor.update, chunks))

    monitor, live = replay([*np.sort(rng.integers(0, 25_000, 900)), 25_000])
    assert live.iloc[-1].equals(replay([25_000])[1].iloc[-1])
    risks = live.dropna(subset="risk").drop_duplicates("risk_since")
    assert len(risks) >= 18
    np.testing.assert_allclose(
        risks[["risk_since", "risk"]], risk[["end", "probability"]][: len(risks)]
    )
    states = live.dropna(subset="state").drop_duplicates("state_at")
    rows = np.searchsorted(data.dwells["offset"], states["state_at"] - 1e-6)
    assert len(rows) > 50
    np.testing.assert_allclose(pd.DataFrame(list(states["beliefs"])), beliefs.iloc[rows], atol=1e-9)
    assert len(monitor._rows) < 30 * 250
    with pytest.raises(InputError, match="in order of time"):
        monitor.update(recording.samples[:5])
