"""Write this example's tables: `.venv/bin/python example/fixations/simulate.py`.

Everything is assumed, not measured. Experts look out more, everybody checks the airspeed more on
approach, and experts often scan attitude, heading, altimeter, airspeed in that order.
"""

from pathlib import Path

import numpy as np
import pandas as pd

AREAS = np.array(["window", "attitude", "airspeed", "altimeter", "heading"])
DRILL = [1, 4, 3, 2]
PHASES = {"cruise": 300, "approach": 150}  # seconds


def simulate(seed: int, effect: float = 1, people: int = 16) -> pd.DataFrame:
    """A row for each dwell. With no `effect`, people differ, but groups and phases do not."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(people):
        expert, person = number % 2 == 0, f"P{number + 1:02d}"
        habit, pace = np.log([3, 3, 1, 1, 1]) + rng.normal(0, 0.2, 5), rng.normal(-0.5, 0.1)
        time, area, drill = 0.0, 0, []
        for phase, end in zip(PHASES, np.cumsum(list(PHASES.values())), strict=True):
            liking = habit + effect * np.array([1.2 * expert, 0, phase == "approach", 0, 0])
            while time < end:
                if not drill and area == 0 and rng.random() < 0.15 * effect * expert:
                    drill = list(DRILL)
                odds = np.where(np.arange(5) == area, -np.inf, liking + rng.gumbel(size=5))
                area = drill.pop(0) if drill else odds.argmax()
                duration = 0.2 + rng.lognormal(pace + 0.5 * effect * expert * (area == 0), 0.5)
                group = "expert" if expert else "novice"
                rows.append((person, group, phase, time, duration, AREAS[area]))
                time += duration + 0.04
    columns = ["person", "group", "phase", "onset", "duration", "area"]
    return pd.DataFrame(rows, columns=columns).round(3)


if __name__ == "__main__":
    here, table = Path(__file__).parent, simulate(2023)
    table.drop(columns=["group", "phase"]).to_csv(
        here / "fixations.csv.gz", index=False, compression={"method": "gzip", "mtime": 0}
    )
    table[["person", "group"]].drop_duplicates().to_csv(here / "people.csv", index=False)
    phases = table.drop_duplicates(["person", "phase"])[["person", "onset", "phase"]]
    phases.to_csv(here / "phases.csv", index=False)
