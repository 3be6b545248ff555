"""A paragraph for a write-up, from the settings that a run really used."""

from collections.abc import Mapping
from importlib.metadata import version

import pandas as pd

from aerogaze.gaze.features import OVERLAP_S, WINDOW_S
from aerogaze.report import label_of, listed
from aerogaze.study.own.analysis import HORIZON_S
from aerogaze.study.own.measured import Measured
from aerogaze.study.own.measuring import BY_NAME
from aerogaze.study.perception import STATES, Recogniser
from aerogaze.study.run import Run


def methods_paragraph(
    run: Run,
    data: Measured,
    recogniser: Recogniser | None = None,
    tests: pd.DataFrame | None = None,
    predictions: Mapping[str, pd.DataFrame] = {},
) -> str:
    """Plain text. An analysis is described only if its result is given."""
    quality, choices, rates = data.quality, data.study.choices, data.quality["rate_hz"].dropna()
    people = data.by_individual(quality)["person"].drop_duplicates()
    sizes = [f"{n} {group}" for group, n in people.map(data.groups).value_counts().items()]
    said = [
        f"We analysed {len(quality)} {'simulated ' * data.study.simulated}recordings of "
        f"{len(people)} people{f' ({listed(sizes)})' * bool(sizes)}, "
        f"{quality['minutes'].sum():,.1f} minutes in all, with aerogaze {version('aerogaze')} "
        f"(profile {run.profile.name}, seed {run.seed})."
    ]
    if data.excluded:
        rules = {
            "by name": BY_NAME in data.excluded.values(),
            f"for under {choices.least_tracked:.0%} tracked gaze": choices.least_tracked,
            "for implausible events": choices.exclude_doubtful,
        }
        used = " or ".join(rule for rule, chosen in rules.items() if chosen)
        said.append(f"We excluded {len(data.excluded)} more, {used}.")
    if unread := data.failures.keys() - data.excluded.keys():
        said.append(f"{len(unread)} could not be analysed.")
    if len(rates):
        hertz = " to ".join(dict.fromkeys(f"{rate:.0f}" for rate in (rates.min(), rates.max())))
        said.append(
            f"Samples at {hertz} Hz were cleaned of blinks and outliers, and saccades were found "
            "with speed thresholds that follow the noise (after Nyström and Holmqvist, 2010) or as "
            f"steps in position. The 44 features of Jin et al. (2023) describe {WINDOW_S:g} s "
            f"windows that overlap by {OVERLAP_S:g} s."
        )
        said += [f"Our own code replaced the steps {listed(run.steps)}."] * bool(run.steps)
    if len(rates) < len(quality):
        said.append(
            f"For {len(quality) - len(rates)} recordings, fixations were taken as exported."
        )
    if len(data.dwells):
        cut = ", and was cut at the edges of phases" * ("phases" in data.sheets)
        said.append(
            f"A dwell was a run of fixations on one of {data.dwells['area'].nunique()} areas that "
            f"lasted at least {1000 * choices.shortest_dwell:g} ms{cut}."
        )
    if recogniser:
        chosen = ", chosen by the likelihood of people held out"
        named = (
            "named by perception labels" if set(recogniser.names) & {*STATES} else "left unnamed"
        )
        said.append(
            f"A hidden semi-Markov model with {len(recogniser.names)} states and "
            f"{recogniser.model.durations.name} durations"
            f"{f'{chosen},' * (len(choices.states) * len(choices.family) > 1)} was fitted to the "
            f"dwells' areas and lengths, with offsets for each person. Its states were {named}."
        )
    if tests is not None:
        designs = {"between": "Welch's t tests between groups", "within": "paired t tests"}
        kinds = tests["design"].map(designs).unique()
        said.append(
            f"With the person as the unit, we ran {listed(kinds)}, and "
            f"corrected all {len(tests):,} by Holm's method. Effect sizes are Hedges' g."
        )
        if tests["measure"].str.endswith("entropy").any():
            said.append(
                "Entropies (Krejtz et al., 2015) were compared over equal numbers of dwells."
            )
        if tests["measure"].str.startswith("occupancy").any():
            said.append("Occupancy was decoded with geometric durations of the same means.")
    if predictions:
        rows = pd.concat(predictions.values())
        target = f"forgetting within {HORIZON_S:g} s"
        said.append(
            f"Classifiers ({listed(map(label_of, rows['model'].unique()))}) predicted "
            f"{'wrong answers to probes' if 'probes' in data.sheets else target} from six earlier "
            f"windows, in {rows['fold'].nunique()} folds "
            f"({listed(label_of(name).lower() for name in predictions)}), with at most "
            f"{run.profile.epochs} epochs for a network."
        )
    return " ".join(said)
