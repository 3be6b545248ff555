"""A folder of trained models, saved without pickle, and applied to new recordings."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from aerogaze import gaze
from aerogaze.classifiers import Classifier, load_classifier, save_classifier
from aerogaze.markov import HSMM, Pooled
from aerogaze.study.own.analysis import scanned
from aerogaze.study.own.measuring import Measured
from aerogaze.study.own.output import Skip
from aerogaze.study.perception import AreaObserver, PooledObserver, Recogniser


@dataclass(frozen=True)
class SavedModels:
    """Each model is NAME.npz, beside a NAME.json that says what its inputs meant."""

    folder: Path

    def save_classifier(self, name: str, classifier: Classifier, data: Measured) -> None:
        """Keep a classifier of forgetting, with its scaler."""
        units = sorted(set(data.quality["pupil_unit"]) | {"none"})
        save_classifier(classifier, self._describe(name, data, pupil_units=units))

    def save_states(self, recogniser: Recogniser, data: Measured) -> None:
        """Keep an HSMM whose observations are "pooled" or "areas"."""
        observer = recogniser.observer
        if not isinstance(observer, PooledObserver | AreaObserver):
            raise ValueError('Only an HSMM that observes "pooled" or "areas" can be saved here.')
        about = {"names": recogniser.names, "areas": observer.areas, "legs": observer.legs}
        recogniser.model.save(self._describe("hsmm", data, **about))

    def predict_forgetting(self, name: str, data: Measured) -> pd.DataFrame:
        """For each sequence of six windows, the `probability` of forgetting in the last."""
        about, classifier = self._open(name, data, load_classifier)
        if not set(data.quality["pupil_unit"]) <= set(about.get("pupil_units", ())):
            raise Skip("it was trained on pupil sizes in another unit")
        sequences = gaze.make_sequences(data.windows)
        if sequences.index.empty:
            raise Skip("no recording has 25 s of tracked gaze")
        probability = classifier.predict_proba(sequences.values)[:, 1]
        return sequences.index[["recording", "person", "start", "end"]].assign(
            probability=probability
        )

    def decode_states(self, data: Measured) -> pd.DataFrame:
        """The dwells, each with its `state`."""
        (about, model), dwells = self._open("hsmm", data, HSMM.load), scanned(data)
        if unknown := set(dwells["leg"]) - {*about["legs"], "no phase"}:
            raise Skip(f"it knows the phases {about['legs']}, and not {sorted(unknown)}")
        kind = PooledObserver if isinstance(model.emissions, Pooled) else AreaObserver
        observer = kind(tuple(about["areas"]), tuple(about["legs"]))
        return dwells.assign(
            state=Recogniser(observer, model, tuple(about["names"])).decode(dwells)
        )

    def cautions(self, name: str) -> list[str]:
        """What to bear in mind about a saved model's answers."""
        if self._about(name).get("definitions", 1) == gaze.DEFINITIONS:
            return []
        return [
            "It was trained on other definitions of events and features than today's, so its "
            "answers may be off. Run its study again to retrain it."
        ]

    def _about(self, name: str) -> dict[str, Any]:
        return json.loads((self.folder / f"{name}.json").read_text("utf-8"))

    def _describe(self, name: str, data: Measured, **about: Any) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        about["definitions"] = gaze.DEFINITIONS
        about["study_areas"] = sorted(area.name for area in data.study.areas)
        (self.folder / f"{name}.json").write_text(json.dumps(about, indent=1), "utf-8")
        return self.folder / f"{name}.npz"

    def _open(self, name: str, data: Measured, load: Any) -> tuple[dict[str, Any], Any]:
        try:
            about = self._about(name)
            model, areas = load(self.folder / f"{name}.npz"), about["study_areas"]
        except (OSError, ValueError, LookupError, TypeError):
            raise Skip(f"the folder of models has no readable {name}.npz and {name}.json") from None
        if areas != sorted(area.name for area in data.study.areas):
            raise Skip(f"it was trained with the areas {areas}; give this study the same")
        return about, model
