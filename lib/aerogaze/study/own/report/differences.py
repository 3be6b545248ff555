"""The sections on what differs: comparisons, conditions side by side, patterns and states."""

import matplotlib.pyplot as plt
import pandas as pd

from aerogaze import gaze
from aerogaze.report import escape, listed, span
from aerogaze.report.state_plots import plot_bands
from aerogaze.study import scanning
from aerogaze.study.own import Measured
from aerogaze.study.own.analysing.confounds import recording_differences
from aerogaze.study.own.analysing.design import phase_order
from aerogaze.study.own.analysing.patterns import stretch_seconds, stretches
from aerogaze.study.own.analysing.requirements import scanned
from aerogaze.study.own.analysing.states import SharedObserver
from aerogaze.study.own.loading.measured import ONLY_PHASE, in_a_phase
from aerogaze.study.own.report import figures
from aerogaze.study.own.report.page import MOST_SHOWN, Report
from aerogaze.study.own.report.wording import in_words, readable, some
from aerogaze.study.perception import Recogniser

MOST_COLOURS = 8  # of the theme


def _main_areas(data: Measured, most: int = MOST_SHOWN) -> list[str]:
    return sorted(data.dwells.groupby("area")["duration"].sum().nlargest(most).index)


def show_comparisons(report: Report, people: pd.DataFrame, tests: pd.DataFrame | None) -> None:
    """Each family's findings in words, and every primary difference in the areas' shares."""
    report.write(people=people, comparisons=tests)
    if tests is None:
        return
    data = report.data
    for family, rows in tests.groupby("family", sort=False):
        _show_family(report, str(family), rows, opens=family == tests["family"].iloc[0])
    for cause, rows in recording_differences(data).groupby("cause"):
        report.findings[str(cause)] = (
            f"The recordings differ in {cause} ({some(rows['contrast'], 1)}). No finding there "
            "rests on a measure that this can explain."
        )
    if data.trials["session_time"].isna().any() and (tests["design"] == "within").any():
        report.findings["order"] = (
            "The files do not give the order of everybody's trials. If all had the phases in one "
            "order, a phase cannot be told from practice or fatigue."
        )
    if data.groups:
        report.analysed["the comparison of groups", "no group"] = people[people["group"] != ""]
    if (tests["design"] == "within").any():
        paired = in_a_phase(people)[in_a_phase(people).duplicated("person")]
        report.analysed["the paired comparisons", "no gaze in two phases"] = paired
    sizes = [f"{n:,} {family}" for family, n in tests["family"].value_counts(sort=False).items()]
    report.methods["comparisons"] = (
        "With the person as the unit, we ran paired t tests where the same people were on both "
        f"sides and Welch's t tests otherwise, and corrected each family ({listed(sizes)}) by "
        "Holm's method. Effect sizes are Hedges' g. A test was set aside as confounded if its "
        "sides were recorded differently in a way that moves its measure. Any entropies (Krejtz "
        "et al., 2015) were taken over equal numbers of transitions; and mean dwells, occupancy "
        "and the spread of fixations over trials cut to equal lengths."
    )


def _show_family(report: Report, family: str, rows: pd.DataFrame, *, opens: bool) -> None:
    clear = rows[rows["p_adjusted"] < 0.05].sort_values("p")
    # Occupancy comes last, since its states are explained only further down.
    clear = clear.sort_values("measure", key=lambda m: m.str.match("occupancy_"), kind="stable")
    # A difference between groups overall is not given again for each phase.
    overall = clear["first"] + " − " + clear["second"]
    has_overall = (
        (clear["contrast"] == overall).groupby([clear["measure"], overall]).transform("any")
    )
    shown = clear[
        (clear["contrast"] == overall) | clear["contrast"].str.endswith(")") | ~has_overall
    ]
    said = list(map(in_words, shown.head(MOST_SHOWN if opens else 6).itertuples()))
    count = f"Of {len(rows):,} {family} comparisons, {len(clear) or 'none'} passed correction."
    if opens:
        report.findings[family] = "\n- ".join([count, *(f"{claim}." for claim, _ in said[:4])])
    report.say(
        f"### {family.capitalize()} comparisons\n\n{count} `tables/comparisons.csv` has every test."
    )
    report.say("\n".join(f"- **{claim}:** {statistics}." for claim, statistics in said))
    confounded = rows[(rows["confounded"] != "") & (rows["p"] < 0.05)].sort_values("p")
    for (contrast, cause), measures in confounded.groupby(["contrast", "confounded"])["measure"]:
        report.say(
            f"**Confounded, and no finding ({escape(contrast)}):** {cause} can explain the "
            f"difference in {some(readable(measure)[0] for measure in measures)}."
        )
    if family == "primary" and len(report.data.dwells):
        areas = _main_areas(report.data)
        shares = rows[rows["measure"].isin([f"share_{area}" for area in areas])]
        if len(shares):
            report.draw(
                figures.plot_share_differences(shares, areas),
                "primary_differences",
                "Every comparison of the areas' shares, as a dot with its 95% interval. Blue ones "
                "differ after correction, and grey ones do not or are confounded. The intervals "
                f"are not corrected. At most {MOST_SHOWN} areas and {figures.MOST_PANELS} "
                "contrasts are drawn.",
            )


def _conditions(data: Measured, table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """The table's rows in each group and phase, with a title for each."""
    table = in_a_phase(table)
    phase = pd.Categorical(table["phase"], phase_order(data))
    cells = table.groupby([table["trial"].map(data.trials["group"]), phase])
    return [
        (
            ", ".join(str(name) for name in names if name not in ("", ONLY_PHASE)) or "Everybody",
            rows,
        )
        for names, rows in cells
    ]


def show_conditions(report: Report) -> None:
    """Where gaze went in each group and phase: heat maps, shares over time, and transitions."""
    data = report.data
    placed = data.events[data.events["recording"].isin(data.screens)].query("kind == 'fixation'")
    if conditions := _conditions(data, placed.dropna(subset=["x", "y"])):
        report.say("### Where gaze went")
        report.draw(
            figures.plot_heat_maps(conditions, data),
            "gaze",
            "A heat map of fixation time for each condition. Each is darkest at its own busiest "
            "spot. If the heat misses your areas, check their corners and the screen.",
        )
    dwells = report.attempt("dwells and transitions", scanned, data)
    if dwells is None:
        return
    transitions = pd.Series(gaze.transition_matrix(dwells).stack()).reset_index(name="probability")
    if dwells["area"].nunique() > 200:  # then nearly every pair is one that never occurs
        transitions = transitions.query("probability > 0")
    limits = gaze.behavior_database(dwells).reset_index()
    report.write(dwells=dwells, transitions=transitions, limits=limits)
    report.analysed["dwells and hidden states", "no dwell on an area"] = dwells
    report.methods["dwells"] = (
        f"A dwell was a run of fixations on one of {dwells['area'].nunique()} areas that lasted at "
        f"least {1000 * data.study.choices.shortest_dwell:g} ms, and was cut at a trial's edge."
    )
    report.say(
        "### Dwells and transitions\n\nA dwell is an unbroken run of fixations on one area of "
        "interest. Gaze in no area is *outside*. Of many areas, the most looked at are drawn."
    )
    areas = _main_areas(data, MOST_COLOURS)
    if conditions := _conditions(data, dwells):
        report.draw(
            figures.plot_time_course(conditions, areas, data.trials),
            "time_course",
            "Each area's share of gaze over the course of a trial, in each condition. A band is "
            "the mean of the people, up to the length of the median trial.",
        )
        report.draw(
            figures.plot_transitions(conditions, areas),
            "transitions",
            "Where gaze goes next in each condition, as a share of the moves from each row's area.",
        )
    limits.columns = ["Area", "Returns", "Mean (s)", "SD (s)", "Limit (s)"]
    report.show(
        limits[limits["Area"].isin(areas)],
        "How long each area goes unchecked. Past the mean plus one SD, Gao et al. call a look "
        "overdue.",
        ".1f",
    )


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    return table.head(MOST_SHOWN).rename(columns=lambda name: name.replace("_", " ").capitalize())


def show_patterns(report: Report, mined: tuple | None, patterns: pd.DataFrame | None) -> None:
    """What `rule_base` and `distinctive_patterns` found."""
    if mined is None:
        return
    data = report.data
    seconds = f"{stretch_seconds(data):.3g} s"
    rules, lift = mined
    rules = rules.assign(pattern=rules["pattern"].map(" → ".join))
    report.write(rules=rules, patterns=patterns)
    scanpaths = stretches(data)
    report.analysed["scan patterns", f"no {seconds} of unbroken dwells"] = scanpaths
    report.methods["patterns"] = f"cSPADE mined stretches of {seconds} within trials."
    report.say(
        f"### Scan patterns\n\n*Support* is the share of the {seconds} stretches that hold a "
        "pattern. *Lift* sets its count in new people against what their own transitions predict: "
        "1 means that it adds nothing."
    )
    if brief := sorted(set(in_a_phase(data.trials)["phase"]) - set(scanpaths["phase"])):
        report.say(f"No trial of {some(brief)} is long enough for a stretch.")
    if patterns is not None:
        report.methods["patterns"] += " Half of the people picked those tested in the others."
        table = patterns[["typical_of", "pattern", "support", "elsewhere", "held_out"]]
        lifts = [span(row, brief=True) for row in patterns[["lift", "low", "high"]].to_numpy()]
        report.show(
            _headed(table.assign(lift=lifts)),
            "The patterns that most set a group or phase apart. *Support* and *elsewhere* are from "
            "the people who picked them. The support *held out* and the lift, with its 95% "
            "interval, are from the others.",
        )
    top = scanning.top_rules(rules, shortest=min(4, rules["length"].max()), per_phase=2)
    caption = f"The best supported longer patterns, of {len(rules):,} in `tables/rules.csv`."
    if lift:
        report.record(lift, dataset=report.dataset, protocol="by_person", metric="lift")
        caption += f" The top ones of three or more dwells have a lift of {span(lift)} together."
    report.show(_headed(top[["phase", "pattern", "support"]]), caption)


def show_states(
    report: Report,
    recogniser: Recogniser | None,
    states: pd.Series | None,
    probes: pd.DataFrame | None,
) -> None:
    """What each hidden state is like, one recording's states, and the states before probes."""
    if recogniser is None:
        return
    data, model = report.data, recogniser.model
    decoded = data.dwells.assign(state=states)
    report.write(states=decoded, probes=probes)
    effects = (
        "no random effects"
        if isinstance(recogniser.observer, SharedObserver)
        else "random effects of people"
    )
    report.methods["states"] = (
        f"A hidden semi-Markov model with {len(recogniser.names)} states, {model.durations.name} "
        f"durations and {effects} was fitted to the dwells' areas and lengths."
    )
    if len(data.study.choices.states) * len(data.study.choices.family) > 1:
        report.methods["states"] += " It was chosen by the likelihood of people held out."
    report.say(
        f"### Hidden states\n\nThe HSMM finds {len(recogniser.names)} ways of scanning even where "
        "there is only one, and they need not be levels of perception. They are numbered unless "
        "labels that agree with gaze name them."
    )
    table = 100 * gaze.dwell_shares(decoded, "state")[_main_areas(data)]
    table["Mean dwell (ms)"] = 1000 * decoded.groupby("state")["duration"].mean()
    caption = "Each state's dwell time by area (%), and its mean dwell."
    report.show(table.rename_axis(index=None, columns=None), caption, ".0f")
    variety = decoded.groupby("recording")["state"].nunique()
    if variety.max() > 1:
        figure, ax = plt.subplots(figsize=(9, 1.5))
        plot_bands(ax, decoded[decoded["recording"] == variety.idxmax()], {"state": "State"})
        caption = f"The states over one recording, {escape(variety.idxmax())}."
        report.draw(figure, "states", f"{caption} `tables/states.csv` has every dwell's.")
    else:
        report.say("No recording changes its state, so the states only tell recordings apart.")
    if probes is not None:
        report.analysed["the states at probes", "no probe soon after a dwell"] = probes
        wrong = (~probes["correct"]).groupby(probes["state"].rename("State")).agg(["size", "mean"])
        caption = "Answers by the state before each probe."
        report.show(wrong.set_axis(["Probes", "Share wrong"], axis=1), caption)
