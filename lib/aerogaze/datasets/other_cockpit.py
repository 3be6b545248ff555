"""A second generator of dwells, built unlike `cockpit`, on which to try a method that suits that.

Its three states are unrelated, and lie on no axis from good to poor. People's random effects are in
single transitions, state durations are log-normal, and dwell times are gamma. Each seed draws its
own cockpit. Every parameter is assumed.
"""

from bisect import bisect

import numpy as np
import pandas as pd
from scipy.special import softmax

from aerogaze.datasets.cockpit import AREAS, LEG_S, LEGS, STATES, draw_reports

# Standard deviations of the terms in the log-odds of the next area.
LEG_SD = 0.7  # an area, in a leg
ROUTE_SD = 0.7  # a transition, for everybody
STATE_SD = 0.35  # an area, in a state
STATE_ROUTE_SD = 0.5  # a transition, in a state
HABIT_SD = 0.6  # a transition, for one person

DURATION_DWELLS = np.array([30, 55, 40])  # medians
DURATION_SD = 0.4  # of the logarithm
DWELL_S, DWELL_SHAPE, SHORTEST_S = 0.6, 2.5, 0.2  # the mean and shape of the time past the shortest
DWELL_SD = 0.3, 0.15, 0.2  # of the log mean: by area, by state and area, and by person


def fly(pilot: int, circuits: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One person's dwells and spoken reports, laid out as a `cockpit.Flight`'s."""
    world = np.random.default_rng([seed, 0])
    rng = np.random.default_rng([seed, 1, pilot])
    n = len(STATES)
    m = len(AREAS)
    odds = (  # [state, leg, area, next area]
        world.normal(0, LEG_SD, (len(LEGS), 1, m))
        + world.normal(0, ROUTE_SD, (m, m))
        + world.normal(0, STATE_SD, (n, 1, 1, m))
        + world.normal(0, STATE_ROUTE_SD, (n, 1, m, m))
        + rng.normal(0, HABIT_SD, (m, m))
    )
    thresholds = softmax(np.where(np.eye(m), -np.inf, odds), -1).cumsum(-1)[..., :-1].tolist()
    by_area, by_state, by_person = DWELL_SD
    pace = world.normal(0, by_area, m) + world.normal(0, by_state, (n, m))
    scale = DWELL_S / DWELL_SHAPE * np.exp(pace + rng.normal(0, by_person))
    leg_ends = np.cumsum(np.tile(LEG_S, circuits))

    time = 0.0
    left = 0
    area = 0
    state = int(rng.integers(n))
    rows = []
    while time < leg_ends[-1]:
        if not left:
            state = (state + int(rng.integers(1, n))) % n
            left = int(np.ceil(DURATION_DWELLS[state] * rng.lognormal(0, DURATION_SD)))
        leg = bisect(leg_ends, time) % len(LEGS)
        area = bisect(thresholds[state][leg][area], rng.random())
        duration = SHORTEST_S + rng.gamma(DWELL_SHAPE, scale[state, area])
        rows.append((time, time + duration, duration, AREAS[area], LEGS[leg], STATES[state]))
        time, left = time + duration, left - 1
    dwells = pd.DataFrame(rows, columns=["onset", "offset", "duration", "area", "phase", "state"])
    return dwells, draw_reports(dwells, rng)
