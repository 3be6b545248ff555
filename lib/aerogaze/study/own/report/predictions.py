"""The sections on what can be predicted: phases, groups, forgetting and perception."""

import matplotlib.pyplot as plt
import pandas as pd

from aerogaze.evaluation import pick
from aerogaze.gaze import Sequences
from aerogaze.report import LABELS, compare, escape, interval_table, listed, plot_estimates, span
from aerogaze.report.state_plots import plot_shares
from aerogaze.study import forgetting, own, perception_scores
from aerogaze.study.own.analysing.confounds import caveats
from aerogaze.study.own.analysing.forgetting import window_seconds
from aerogaze.study.own.report.page import Report
from aerogaze.study.own.report.wording import readable, some


def _keep_scores(report: Report, target: str, scores: pd.DataFrame) -> None:
    """For `results/` and `tables/classifiers.csv`. The scores have their `chance`."""
    report.record_table(scores.assign(dataset=report.dataset, target=target))
    columns = ["model", "protocol", "metric", "value", "low", "high", "chance"]
    report.scores[target] = scores.reindex(columns=columns)
    report.write(classifiers=_stacked(report.scores))
    report.methods["intervals"] = (
        "The classifiers' intervals are from a participant-level bootstrap."
    )


def _stacked(by_target: dict[str, pd.DataFrame]) -> pd.DataFrame | None:
    return pd.concat(by_target, names=["target"]).reset_index("target") if by_target else None


def show_classified(report: Report, classified: dict[str, pd.DataFrame | None]) -> None:
    """How well `classify` predicted each target, and from what."""
    data = report.data
    found = {target: rows for target, rows in classified.items() if rows is not None}
    weights = {target: own.coefficients(data, target) for target in found}
    report.write(predictions=_stacked(found), coefficients=_stacked(weights))
    window = data.study.choices.window
    cases = f"windows of {window:g} s" if window else "whole trials"
    for target, rows in found.items():
        report.methods["classified"] = (
            f"Logistic regression predicted the {listed(found)} from {cases}, in people held out, "
            "with no feature that a difference in recording can explain. The "
            "variance of its accuracy was doubled, since the folds share their training data."
        )
        accuracy = own.balanced_accuracy(rows, report.run.seed)
        chance = 1 / rows["label"].nunique()
        score = pd.DataFrame([accuracy]).assign(model="logistic", protocol="by_person")
        _keep_scores(report, target, score.assign(metric="accuracy", chance=chance))
        report.analysed[f"the classifier of {target}", f"no {target}, or no fixations in it"] = rows
        verdict = "above" if accuracy.low > chance else "not clearly above"
        said = caveats(data).query("factor == @target and caveat != ''")["caveat"]
        caveat = f", though {escape(said.iloc[0])}" if len(said) and accuracy.low > chance else ""
        report.findings[f"predicting {target}"] = sentence = (
            f"Logistic regression predicts the {target} of new people with a balanced accuracy of "
            f"{span(accuracy)}, which is {verdict} chance ({chance:.2f}){caveat}."
        )
        largest = weights[target].sort_values("coefficient", key=abs, ascending=False)["feature"]
        report.say(
            f"### Predicting the {target}\n\n{sentence} Its strongest features: "
            f"{some(readable(name)[0] for name in largest.unique()[:3])} "
            "(`tables/coefficients.csv`)."
        )
        figure, ax = plt.subplots(figsize=(5, 2.4))
        plot_shares(ax, pd.crosstab(rows["label"], rows["predicted"], normalize="index"), 1)
        ax.set(xlabel=f"Predicted {target}", ylabel=f"True {target}")
        report.draw(
            figure,
            f"predicting_{target}",
            f"What each {target} was taken for, in {len(rows):,} {cases} of "
            f"{rows['person'].nunique()} people held out. `tables/predictions.csv` has each.",
        )


def show_forgetting(
    report: Report,
    sequences: Sequences | None,
    *,
    predictions: list[pd.DataFrame | None],
    beyond: tuple[str, pd.DataFrame] | None,
    audited: pd.DataFrame | None,
) -> None:
    """What `gaze_beyond_history`, `compare_classifiers` and `audit` found."""
    data, seed = report.data, report.run.seed
    found = [rows for rows in predictions if rows is not None]
    if sequences is None or not (found or beyond):
        return
    target = "probes" if "probes" in data.sheets else "forgetting"
    event = "wrong answers to probes" if target == "probes" else "forgetting within 4 s"
    report.say(f"### Predicting {event}")
    report.analysed[f"the classifiers of {target}", "no row in its sheet, or no gaze before"] = (
        sequences.index
    )
    seen = f"up to {window_seconds(data):.3g} s of earlier fixations"
    if own.has_sequences(data):
        seen = f"six earlier windows, with at most {report.run.profile.epochs} epochs for a network"
    report.methods[target] = (
        f"Classifiers predicted {event} from {seen}, in up to {report.run.profile.folds} folds. "
        "Gaze was judged by the AUC that it added to time on task and earlier outcomes."
    )
    scores = [_show_added(report, event, *beyond)] if beyond else []
    if found:
        alone = forgetting.score_table(pd.concat(found), seed)
        scores.append(alone.reset_index())
        shown = alone.query("metric in ['accuracy', 'auc_within_person']").reorder_levels([2, 0, 1])
        report.show(
            interval_table(shown.sort_index(level=0, sort_remaining=False), "protocol", ".2f"),
            f"Gaze alone, in {len(sequences.index):,} sequences of which "
            f"{sequences.index['label'].sum():,} come before an event, with 95% intervals. Chance "
            "is 0.50. Such a score can come from the events' timing alone, so it is no verdict.",
        )
    table = pd.concat(scores)
    chances = {"accuracy": 0.5, "auc": 0.5, "auc_within_person": 0.5, "auc_added": 0}
    _keep_scores(report, target, table.assign(chance=table["metric"].map(chances)))
    if audited is not None:
        report.write(audit=audited)
        report.show(
            interval_table(
                audited.set_index(["model", "label_rule", "protocol"]), "protocol", ".2f"
            ),
            "The audit: balanced accuracy with the events moved to the wrong time, so that "
            "anything above 0.50 comes from the protocol. A sequence counts as forgetting if its "
            "last window holds an *onset*, if it *touches* a 5 s event, or if the event is "
            "*anywhere* in it.",
        )


def _show_added(report: Report, event: str, model: str, predictions: pd.DataFrame) -> pd.DataFrame:
    """The verdict on gaze. Returns the scores behind it."""
    scores = forgetting.score_table(predictions, report.run.seed)
    leads = forgetting.lead_table(predictions, "time_history_and_gaze", report.run.seed)
    added = pick(leads, against="time_and_history", metric="auc")
    without = pick(scores, model="time_and_history", metric="auc")
    verdict = compare(added, "adds to", "adds nothing to", "adds nothing clear to")
    sentence = (
        f"In predicting {event} in new people, gaze {verdict} time on task and history. With the "
        f"recommended model, {LABELS[model]}, their AUC of {without.value:.2f} changes by "
        f"{span(added, '+.2f')}."
    )
    if "probes" not in report.data.sheets and added.low > 0:
        sentence += " That holds only if no probe prompted these events."
    report.findings["forgetting"] = sentence
    report.say(sentence)
    figure, ax = plt.subplots(figsize=(6, 2.4))
    plot_estimates(ax, scores.query("metric == 'auc'"), chance=0.5)
    ax.set(xlabel="AUC, people held out")
    report.draw(
        figure,
        "gaze_adds",
        "The AUC of time on task, history and gaze, alone and together. History is the person's "
        "earlier outcomes and the time since the last event. The lines are 95% intervals, and the "
        "dashed one is chance.",
    )
    gain = pd.DataFrame([added]).assign(model=model, protocol="by_person", metric="auc_added")
    return pd.concat([scores.reset_index(), gain])


def show_perception(report: Report, held_out: pd.DataFrame | None) -> None:
    """What `compare_recognisers` found."""
    if held_out is None:
        return
    scores = perception_scores.person_scores(held_out)[["accuracy", "chance"]]
    summary = perception_scores.paired_summary(scores, report.run.seed)
    report.record_table(summary.assign(dataset=report.dataset, protocol="by_person"))
    report.analysed["the perception models", "no labels"] = held_out
    estimates = {
        LABELS[str(seen)]: [
            pick(rows, model="hmm", metric="chance"),
            pick(rows, model="hmm", metric="accuracy"),
            pick(rows, model="hsmm", metric="accuracy"),
            pick(rows, "hmm", metric="accuracy"),
        ]
        for seen, rows in summary.groupby("observations", sort=False)
    }
    report.say("### Perception: the HSMM against the HMM")
    report.show(
        pd.DataFrame(estimates, ["Chance", "HMM", "HSMM", "HSMM − HMM"]).T.map(span, brief=True),
        "Accuracy on people held out, with 95% intervals. Chance always gives the others' "
        "commonest label. The *pooled* models are the ones to trust, and the others are closer to "
        "the paper. Labels from spoken reports derive from gaze, so they flatter any model of it.",
    )
    chance, _, accuracy, lead = estimates[LABELS["pooled"]]
    report.findings["perception"] = (
        f"For perception in new people, the pooled HSMM's accuracy is {span(accuracy)} where "
        f"chance is {chance.value:.2f}, and is {compare(lead)} the HMM's."
    )


def show_saved_models(report: Report) -> None:
    """Apply the models that the study file names."""
    data = report.data
    if not data.study.models:
        return
    report.say("### Saved models, applied")
    saved = own.SavedModels(data.study.models)

    def say(name: str, table: pd.DataFrame, result: str) -> None:
        report.write(**{f"applied_{name}": table})
        about = escape(" ".join([saved.provenance(name), *saved.cautions(name, data)]))
        report.say(f"**The saved {LABELS[name]}** (`tables/applied_{name}.csv`): {result} {about}")

    for name in ("logistic", "cnn_lstm"):
        risk = report.attempt(f"the saved {LABELS[name]}", saved.predict_forgetting, name, data)
        if risk is not None:
            mean = risk["probability"].mean()
            say(name, risk, f"the mean probability of forgetting is {mean:.2f}.")
    states = report.attempt("the saved HSMM", saved.decode_states, data)
    if states is not None:
        shares = states["state"].value_counts(normalize=True)
        names = "saved state " + shares.index.str.removeprefix("state ")
        parts = listed(map("{:.0%} in {}".format, shares, map(escape, names)))
        say("hsmm", states, f"the dwells are {parts}. These are not the states fitted above.")
