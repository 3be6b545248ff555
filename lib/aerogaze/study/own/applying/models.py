"""A folder of trained models, saved without pickle, and applied to new recordings."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from aerogaze import gaze
from aerogaze.classifiers import Classifier, load_classifier, save_classifier
from aerogaze.gaze.areas import Areas, as_areas
from aerogaze.gaze.dwells import SHORTEST_DWELL_S
from aerogaze.markov import HSMM, Pooled
from aerogaze.recordings import Recording
from aerogaze.recordings.recording import require_recording
from aerogaze.study.own.analysing.requirements import Skip, scanned
from aerogaze.study.own.analysing.states import decode_states
from aerogaze.study.own.applying.monitor import Monitor
from aerogaze.study.own.loading.measured import NO_PHASE, Measured
from aerogaze.study.perception import AreaObserver, PooledObserver, Recogniser

UNLIKE = 1.5  # a recording's trait is unlike the training ones' past this factor
MOST_BEYOND = 0.25  # of a recording's windows, with one feature outside its training range
TRAITS = {
    "precision_deg": "noise (°)",
    "rate_hz": "sampling rate (Hz)",
    "fixation_s": "median fixation (s)",
}


@dataclass(frozen=True)
class SavedModels:
    """A folder of trained models. Each is NAME.npz, beside a NAME.json on what it learned from.

    Parameters
    ----------
    folder
        Such as ``models/`` in a study's report.
    """

    folder: Path

    def save_classifier(self, name: str, classifier: Classifier, data: Measured) -> None:
        """Keep a classifier of forgetting, with its scaler.

        Parameters
        ----------
        name
            Of its two files.
        classifier
            From `train_on_all`.
        data
            The study that it learned from.
        """
        units = sorted(set(data.quality["pupil_unit"]) | {"none"})
        predicts = (
            "a wrong answer to a probe" if "probes" in data.sheets else "forgetting within 4 s"
        )
        save_classifier(
            classifier, self._describe(name, data, pupil_units=units, predicts=predicts)
        )

    def save_states(self, recogniser: Recogniser, data: Measured) -> None:
        """Keep an HSMM, as "hsmm".

        Parameters
        ----------
        recogniser
            From `fit_states`. Its observations must be "pooled" or "areas".
        data
            The study that it learned from.
        """
        observer = recogniser.observer
        if not isinstance(observer, PooledObserver | AreaObserver):
            raise ValueError('Only an HSMM that observes "pooled" or "areas" can be saved here.')
        # Saved models call their phases "legs".
        about = {"names": recogniser.names, "areas": observer.areas, "legs": observer.phases}
        shortest = data.study.choices.shortest_dwell
        recogniser.model.save(self._describe("hsmm", data, **about, shortest_dwell=shortest))

    def predict_forgetting(self, name: str, data: Measured) -> pd.DataFrame:
        """Apply a saved classifier to new recordings.

        Parameters
        ----------
        name
            Such as "logistic" or "cnn_lstm".
        data
            A measured study with raw samples, and the areas and pupil unit that the model learned
            from.

        Returns
        -------
        pandas.DataFrame
            For each sequence of six windows, its ``recording``, ``person``, ``start`` and ``end``
            (s), and the ``probability`` of forgetting after it.
        """
        classifier = self._classifier(name, data.study.areas, set(data.quality["pupil_unit"]))
        sequences = gaze.make_sequences(data.windows)
        if sequences.index.empty:
            raise Skip("no recording has 25 s of raw samples")
        probability = classifier.predict_proba(sequences.values)[:, 1]
        return sequences.index[["recording", "person", "start", "end"]].assign(
            probability=probability
        )

    def decode_states(self, data: Measured) -> pd.DataFrame:
        """Apply the saved HSMM to new recordings, by smoothing.

        Parameters
        ----------
        data
            A measured study with the areas and phases that the model learned from.

        Returns
        -------
        pandas.DataFrame
            The dwells, each with its most probable ``state`` given its whole trial or recording.
        """
        return data.dwells.assign(state=decode_states(data, self._fitting(data)))

    def filter_states(self, data: Measured) -> pd.DataFrame:
        """Apply the saved HSMM to new recordings, by filtering.

        Parameters
        ----------
        data
            A measured study with the areas and phases that the model learned from.

        Returns
        -------
        pandas.DataFrame
            For each dwell, the probability of each state given the past alone.
        """
        return self._fitting(data).filter(data.dwells)

    def monitor(
        self, like: Recording, areas: Areas = (), classifier: str | None = "logistic"
    ) -> Monitor:
        """Follow gaze as it arrives.

        Parameters
        ----------
        like
            Gives the screen and the units. Its samples are not read.
        areas
            Those that the models learned from. With them, any saved HSMM follows the states.
        classifier
            The name of the one that gives the risk, or None.

        Returns
        -------
        Monitor
            For one recording.
        """
        require_recording(like)
        areas = as_areas(areas)
        pupil = like.samples.get("pupil")
        unit = like.pupil_unit if pupil is not None and (pupil.empty or pupil.any()) else "none"
        risk = self._classifier(classifier, areas, {unit}) if classifier else None
        if not (areas and (self.folder / "hsmm.npz").exists()):
            return Monitor(like, areas, risk, None, SHORTEST_DWELL_S)
        return Monitor(like, areas, risk, *self._recogniser(areas, {area.name for area in areas}))

    def provenance(self, name: str) -> str:
        """Say what a model learned from.

        Parameters
        ----------
        name
            Such as "hsmm" or "logistic".

        Returns
        -------
        str
            A sentence or two.
        """
        about = self._about(name)
        if source := about.get("learned_from"):
            people = "simulated people" if source["simulated"] else "people"
            said = (
                f"It learned from “{source['title']}”, a study of {source['people']} "
                f"{people} and {source['minutes']:,.0f} minutes."
            )
        else:
            said = "It does not record whom it learned from: they may have been simulated."
        if "predicts" in about:
            said += f" It predicts {about['predicts']}."
        if name != "hsmm":
            epochs = getattr(self._open(name, load_classifier)[1].estimator_, "epochs", None)
            said += f" It was trained for at most {epochs} epochs." if epochs else ""
        return said

    def cautions(self, name: str, data: Measured | None = None) -> list[str]:
        """List what to bear in mind about a model's answers.

        Parameters
        ----------
        name
            Such as "hsmm" or "logistic".
        data
            New recordings, to compare with those that it learned from.

        Returns
        -------
        list of str
            A sentence for each caution.
        """
        about = self._about(name)
        said = []
        if about.get("definitions", 1) != gaze.DEFINITIONS:
            said.append(
                "It was trained on other definitions of events and features than today's, so its "
                "answers may be off. Run its study again to retrain it."
            )
        if data is None:
            return said
        odd: dict[str, list[str]] = defaultdict(list)
        traits = _traits(data)
        for trait, (low, high) in about.get("traits", {}).items():
            values = traits[trait]
            is_unlike = (values < low / UNLIKE) | (values > high * UNLIKE)
            for recording, value in values[is_unlike].items():
                odd[str(recording)].append(
                    f"{TRAITS[trait]} {value:.3g}, for {low:.3g} to {high:.3g}"
                )
        if name != "hsmm":
            scaler = self._open(name, load_classifier)[1]
            windows = data.windows
            scaled = (windows[list(gaze.FEATURES)] - scaler.low_) / scaler.range_
            beyond = ((scaled < 0) | (scaled > 1))[windows["tracked"] >= 0.5]
            for recording, shares in beyond.groupby(windows["recording"]).mean().iterrows():
                if shares.max() > MOST_BEYOND:
                    odd[str(recording)].append(
                        f"{shares.idxmax()} beyond all that it saw in {shares.max():.0%} of windows"
                    )
        return said + [
            f"{recording} is unlike its training data ({'; '.join(why)}): do not trust its answers."
            for recording, why in odd.items()
        ]

    def _about(self, name: str) -> dict[str, Any]:
        return json.loads((self.folder / f"{name}.json").read_text("utf-8"))

    def _describe(self, name: str, data: Measured, **about: Any) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        about["definitions"] = gaze.DEFINITIONS
        about["study_areas"] = sorted(area.name for area in data.study.areas)
        about["learned_from"] = {
            "title": data.study.title,
            "simulated": data.study.simulated,
            "people": data.quality["person"].nunique(),
            "minutes": round(data.quality["minutes"].sum(), 1),
        }
        about["traits"] = _traits(data).agg(["min", "max"]).dropna(axis=1).round(6).to_dict("list")
        (self.folder / f"{name}.json").write_text(json.dumps(about, indent=1), "utf-8")
        return self.folder / f"{name}.npz"

    def _open(self, name: str, load: Any) -> tuple[dict[str, Any], Any]:
        try:
            about = self._about(name)
            return about | {"study_areas": about["study_areas"]}, load(self.folder / f"{name}.npz")
        except (OSError, ValueError, LookupError, TypeError):
            raise Skip(f"the folder of models has no readable {name}.npz and {name}.json") from None

    def _classifier(self, name: str, areas: Sequence[gaze.Area], pupils: set[str]) -> Classifier:
        about, classifier = self._open(name, load_classifier)
        if about["study_areas"] != sorted(area.name for area in areas):
            raise Skip(f"it was trained with the areas {about['study_areas']}; give the same")
        if not pupils <= set(about.get("pupil_units", ())):
            raise Skip("it was trained on pupil sizes in another unit")
        return classifier

    def _recogniser(self, areas: Sequence[gaze.Area], seen: set[str]) -> tuple[Recogniser, float]:
        """The HSMM, if it knows these areas, and its shortest dwell."""
        about, model = self._open("hsmm", HSMM.load)
        known = set(about["study_areas"] or about["areas"]) - {gaze.OUTSIDE}
        drawn = {area.name for area in areas} if about["study_areas"] else set()
        fits = drawn == known if drawn else seen <= {*known, gaze.OUTSIDE}
        if not fits:
            raise Skip(f"it was trained with the areas {sorted(known)}; give the same")
        kind = PooledObserver if isinstance(model.emissions, Pooled) else AreaObserver
        observer = kind(tuple(about["areas"]), tuple(about["legs"]))
        shortest = about.get("shortest_dwell", SHORTEST_DWELL_S)
        return Recogniser(observer, model, tuple(about["names"])), shortest

    def _fitting(self, data: Measured) -> Recogniser:
        dwells = scanned(data)
        recogniser, shortest = self._recogniser(data.study.areas, set(dwells["area"]))
        phases = self._about("hsmm")["legs"]
        if phases and (unknown := set(dwells["phase"]) - {*phases, NO_PHASE}):
            raise Skip(f"it knows the phases {phases}, and not {sorted(unknown)}")
        if shortest != data.study.choices.shortest_dwell:
            raise Skip(f"it was trained with choices.shortest_dwell = {shortest}; give the same")
        return recogniser


def _traits(data: Measured) -> pd.DataFrame:
    fixations = data.events[data.events["kind"] == "fixation"].groupby("recording")["duration"]
    return data.quality.assign(fixation_s=fixations.median())[list(TRAITS)]
