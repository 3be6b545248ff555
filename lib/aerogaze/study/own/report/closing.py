"""The sections on the study as a whole: its methods, its data quality, and the answer."""

from importlib.metadata import version

import matplotlib.pyplot as plt
import pandas as pd

from aerogaze.report import COLOURS, escape, label_of, listed
from aerogaze.study.own import Measured
from aerogaze.study.own.loading.accounting import USED
from aerogaze.study.own.loading.people import NOBODYS
from aerogaze.study.own.report.page import Report
from aerogaze.study.own.report.wording import some

MOST_UNUSED = 0.1
MOST_LINES = 10
HEADINGS = {
    "recording": "Recording",
    "person": "Person",
    "minutes": "Minutes",
    "rate_hz": "Rate (Hz)",
    "tracked": "Tracked",
    "precision_deg": "Precision (°)",
    "fixations": "Fixations",
    "warnings": "Warnings",
}


def _analysed(data: Measured) -> str:
    quality = data.quality
    total = len(quality) + len({*data.failures, *data.excluded})
    return (
        f"{len(quality)} of {total} {'simulated ' if data.study.simulated else ''}recordings were "
        f"analysed: {quality['minutes'].sum():,.1f} minutes of {quality['person'].nunique()} "
        f"people, with {quality['fixations'].sum():,} fixations."
    )


def show_methods(report: Report) -> None:
    """What was not run, and a description of what was, which also goes to `methods.txt`."""
    data, run = report.data, report.run
    if report.skipped:
        lines = [f"- Skipped {name}: {escape(why)}." for name, why in report.skipped.items()]
        report.say("\n".join(["### Not run\n", *lines]))
    said = [
        _analysed(data),
        f"We used aerogaze {version('aerogaze')} (profile {run.profile.name}, seed {run.seed}).",
    ]
    if data.groups:
        sizes = pd.Series(data.groups).value_counts()
        said.append(f"The groups were {listed(f'{name} ({n})' for name, n in sizes.items())}.")
    if data.excluded:
        said.append(f"We excluded {len(data.excluded)} recordings, by name or for their quality.")
    if least := data.study.choices.least_tracked:
        said.append(f"A recording needed {least:.0%} tracked gaze.")
    rates = data.quality["rate_hz"]
    if rates.notna().any():
        hertz = " to ".join(dict.fromkeys(f"{rate:.0f}" for rate in (rates.min(), rates.max())))
        said.append(
            f"Samples at {hertz} Hz were cleaned of blinks and outliers, and saccades were found "
            "with speed thresholds that follow the noise (after Nyström and Holmqvist, 2010) or as "
            "steps in position. The 44 features of Jin et al. (2023) describe 5 s windows that "
            "overlap by 1 s."
        )
        if run.steps:
            said.append(f"Our own code replaced the steps {listed(run.steps)}.")
    if rates.isna().any():
        said.append(f"For {rates.isna().sum()} recordings, fixations were taken as exported.")
    paragraphs = [" ".join(said), " ".join(report.methods.values())]
    report.path("methods.txt").write_text("\n\n".join(paragraphs) + "\n", "utf-8")
    report.say(
        "## Methods\n\nThis text is also in `methods.txt`, and each figure is in `figures/` as PDF "
        "and SVG.\n\n" + "\n\n".join(map(escape, paragraphs))
    )


def show_quality(report: Report) -> None:
    """The worst recordings, the readers' notes, the fate of every row, and the events' sizes."""
    data = report.data
    quality = data.quality.reset_index()
    notes = [(name, f"Excluded. {why}") for name, why in data.excluded.items()]
    if report.lacking:
        advice = "Install one, such as Noto Sans CJK for Chinese, and run again."
        notes.append(("figures", f"No installed font has {report.lacking[:12]}. {advice}"))
    notes += [(name, note) for name, found in data.notes.items() for note in found]
    remarks = pd.DataFrame(notes, columns=["source", "note"])
    report.write(quality=quality, notes=remarks, accounting=data.accounting)
    report.write(events=data.events, markers=data.markers)
    if len(data.windows):
        report.write(features=data.windows)
        report.analysed["the 44 features", "no 5 s of raw samples"] = data.windows

    warned = quality["warnings"] != ""
    worst = quality.assign(warned=~warned).sort_values(["warned", "tracked"]).head(8)
    worst = worst[list(HEADINGS)].replace("", None).dropna(axis=1, how="all")
    report.show(
        worst.fillna({"warnings": ""}).rename(columns=HEADINGS),
        f"{len(worst)} of {len(quality)} recordings, the worst first. {warned.sum() or 'None'} had "
        "a warning. `tables/quality.csv` has all.",
    )
    by_note = remarks.groupby("note", sort=False)["source"]
    lines = [f"- **{some(names, 1)}:** {escape(note)}" for note, names in by_note]
    report.say("\n".join([*lines[:MOST_LINES], "\n`tables/notes.csv` has every note."]))
    fates = data.accounting.query("rows > 0").groupby("fate", sort=False)["rows"].sum()
    report.show(
        pd.DataFrame({"Fate": fates.index, "Rows": fates.map("{:,}".format).to_numpy()}),
        "What became of the rows. `tables/accounting.csv` has the counts for each file and sheet.",
    )

    by_kind = data.events.groupby("kind", sort=False)
    figure, axes = plt.subplots(1, len(by_kind), figsize=(1 + 3 * len(by_kind), 2.6), squeeze=False)
    for ax, (kind, events) in zip(axes[0], by_kind, strict=True):
        is_saccade = kind == "saccade"
        values = (events["amplitude"] if is_saccade else 1000 * events["duration"]).dropna()
        ax.hist(values[values <= values.quantile(0.99, "higher")], 20, color=COLOURS.get(str(kind)))
        ax.set(title=f"{label_of(kind)}s: {len(values):,}", ylabel="Count")
        ax.set_xlabel("Amplitude (°)" if is_saccade else "Duration (ms)")
    usual = "They are as exported: where a row is a whole dwell, it outlasts a fixation."
    if quality["rate_hz"].notna().any():
        usual = (
            "In most tasks fixations last 100 to 600 ms, blinks 100 to 400 ms, and saccades span "
            "under 15°. If the amplitudes look wrong for yours, check the screen's size."
        )
    report.draw(figure, "events", f"Histograms of all events but the largest 1%. {usual}")


def left_out_people(report: Report) -> pd.DataFrame:
    """Each `person` who is missing from an `analysis`, with the `reason`."""
    rows = [("every analysis", *absent) for absent in report.data.absent.items()]
    everybody = set(report.data.quality["person"])
    for (analysis, lack), table in report.analysed.items():
        missing = sorted(everybody - set(table["person"]))
        rows += [(analysis, person, f"They have {lack}.") for person in missing]
    return pd.DataFrame(rows, columns=["analysis", "person", "reason"])


def much_unused(data: Measured) -> dict[str, str]:
    """The counts for each source that was read, and of which over a tenth went unused."""
    sentences = {}
    # A sheet of people may list more people than the study has.
    for source, fates in data.accounting[data.accounting["fate"] != NOBODYS].groupby("source"):
        unused = fates[fates["fate"] != USED]
        share = unused["rows"].sum() / max(1, fates["rows"].sum())
        if share > MOST_UNUSED and source not in data.failures:
            counts = (f"{fate}: {rows:,}" for fate, rows in unused[["fate", "rows"]].to_numpy())
            sentences[str(source)] = f"{share:.0%} of its rows ({'; '.join(counts)})."
    return sentences


def show_answer(report: Report) -> None:
    """The findings, and all that was left out. A published report has this at its top."""
    data = report.data
    left_out = left_out_people(report)
    report.write(left_out=left_out)
    findings = list(report.findings.values())
    for name, why in report.skipped.items():
        if name.startswith(("the classifier of", "what gaze adds")):
            findings.append(f"There is no result for {name}: {escape(why)}.")
    losses = [
        f"**Not analysed: {escape(name)}.** {escape(why)}" for name, why in data.failures.items()
    ]
    for (analysis, reason), names in left_out.groupby(["analysis", "reason"], sort=False)["person"]:
        losses.append(
            f"**Left out of {escape(analysis)}:** {some(names, MOST_LINES)}. {escape(reason)}"
        )
    unused = [
        f"**Unused in {escape(name)}:** {escape(rows)}" for name, rows in much_unused(data).items()
    ]
    losses += unused[:MOST_LINES]
    if unused[MOST_LINES:]:
        losses.append(f"Over a tenth of {len(unused) - MOST_LINES} more files is unused too.")
    answer = _analysed(data)
    if report.run.profile.name == "quick":
        answer += " The quick profile reads all the data, and only shortens the model comparisons."
    answer = "\n\n- ".join([answer, *findings])
    if losses:
        answer += "\n\n- ".join(["\n\nNot everything was used:", *losses])
    report.finish(answer)
