"""Simulated experiments of short trials, each with one nuisance, and with an effect or none."""

import numpy as np
import pandas as pd

from aerogaze.evaluation.scoring import score_statistics
from aerogaze.study import own

AREAS = np.array(["A", "B", "C", "D"])
FILES = 'format = 1\nsimulated = true\n[[recordings]]\nfile = "fixations.csv"\n'
NUISANCES = ("short phase", "unequal lengths", "drift", "unequal loss")


def trial(rng, seconds, habit, drilled=False, slow_until=0, drift=0, loss=0):
    """Fixations on four areas. A drilled scan mostly goes round A, B and C, and seldom to D."""
    rows, time, area = [], 0.0, rng.integers(4)
    while True:
        slow = time < slow_until
        duration = 0.2 + rng.lognormal(-1.1 + habit[4] + 0.7 * slow + 0.6 * drift, 0.4)
        if time + duration > seconds:
            return pd.DataFrame(rows, columns=["onset", "duration", "area"])
        if rng.random() >= loss:
            rows.append((round(time, 3), round(duration, 3), AREAS[area]))
        odds = habit[:4] + np.array([slow + 1.5 * drift, 0, 0, 0]) + rng.gumbel(size=4)
        odds[area] = -np.inf
        area = (area + 1) % 3 if drilled and rng.random() < 0.7 else odds.argmax()
        time += duration + 0.03


def experiment(seed, nuisance="", effect=False, people=12):
    """Everybody has the phases "free" and "drilled", which differ only with an `effect`."""
    rng, parts = np.random.default_rng(seed), []
    for person in range(people):
        habit = rng.normal(0, [0.25, 0.25, 0.25, 0.25, 0.1])
        phases = rng.permutation(["free", "drilled"] * 5)
        if nuisance == "drift":
            phases = ["free"] * 5 + ["drilled"] * 5
        if nuisance == "short phase":
            phases = rng.permutation(["free"] * 12 + ["drilled"] * 2)
        for number, phase in enumerate(phases):
            drilled = phase == "drilled"
            rows = trial(
                rng,
                20 if nuisance == "unequal lengths" and drilled else 10,
                habit,
                drilled and effect,
                slow_until=6 if nuisance == "unequal lengths" else 0,
                drift=number / 10 if nuisance == "drift" else 0,
                loss=0.15 if nuisance == "unequal loss" and drilled else 0,
            )
            parts.append(rows.assign(person=f"P{person}", trial=number, phase=phase))
    return pd.concat(parts, ignore_index=True)


def measured(folder, table, more="", **sheets):
    table.to_csv(folder / "fixations.csv", index=False)
    text = FILES + "[sheets]\n"
    for kind, rows in sheets.items():
        (folder / f"{kind}.csv").write_text(rows, "utf-8")
        text += f'{kind} = "{kind}.csv"\n'
    (folder / "study.toml").write_text(text + more, "utf-8")
    return own.measure(own.load_study(folder / "study.toml"))


def compared(data, run=None):
    """The comparisons, as the report makes them. Occupancy needs a `run`."""
    people = own.people_table(data, own.fit_states(run, data) if run else None)
    return own.comparisons(data, people, more=own.distinctive_patterns(data, 0)[1])


def cut_trials(rng, lengths, people=12):
    """Null gaze in trials of these lengths, by phase. A trial's end cuts its last fixation."""
    parts = []
    for person in range(people):
        for number, seconds in enumerate(rng.permutation(lengths)):
            duration = 0.2 + rng.gamma(2, 0.15, 5 * seconds)
            onset = np.r_[0, np.cumsum(duration + 0.03)[:-1]]
            area = AREAS[(rng.integers(4) + rng.integers(1, 4, len(onset)).cumsum()) % 4]
            rows = zip(onset, np.minimum(duration, seconds - onset), area, strict=True)
            parts += [(person, number, f"{seconds} s", *row) for row in rows if row[1] > 0.01]
    return pd.DataFrame(
        parts, columns=["person", "trial", "phase", "onset", "duration", "area"]
    ).round(3)


def each_second(areas, start=0, **columns):
    onset = start + np.arange(len(areas))
    return pd.DataFrame({"onset": onset, "duration": 0.9, "area": list(areas), **columns})


def findings(tests):
    return set(tests.query("family == 'primary' and p_adjusted < 0.05")["measure"])


def paired_differences(first, second):
    """Each score of one table of predictions less that of another."""
    ours, theirs = score_statistics(first), score_statistics(second)
    return {name: (ours[name] - theirs[name]).estimate() for name in ours}
