"""A notebook's page: its prose, figures, tables and named results."""

from pathlib import Path
from typing import Literal

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure

from aerogaze.report.theme import INK
from aerogaze.report.words import Interval, number

Origin = Literal["simulated", "real", "example", "both", "random_events", "diagram", "own"]
ORIGINS = {
    "simulated": "Simulated data",
    "real": "Real data",
    "example": "Made-up example",
    "both": "Simulated and real data, as marked",
    "random_events": "Real gaze, simulated events",
    "diagram": "Diagram",
    "own": "Your recordings",
}
RESULT_COLUMNS = ["dataset", "model", "protocol", "metric", "value", "low", "high"]


class Page:
    """Shows what a notebook finds, and saves it under `folder`."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self.vector_formats: tuple[str, ...] = ()  # such as "pdf" and "svg", beside each PNG
        self._rows: dict[tuple, dict] = {}  # by what each is of

    def say(self, markdown: str) -> None:
        """Show prose. Pass users' text through `escape` first."""
        display(Markdown(markdown))

    def anchor(self, name: str) -> None:
        """Let a link that ends in ``#name`` land on whatever is shown next."""
        display(HTML(f'<span id="{name}"></span>'))

    def figure(self, figure: Figure, name: str, caption: str, *, alt: str, data: Origin) -> None:
        """Stamp a figure with the origin of its data, then save, show and close it."""
        if data != "diagram":
            figure.text(
                1, -0.01, ORIGINS[data], ha="right", va="top", size=8, c=INK, style="italic"
            )
        path = self.path(f"figures/{self.name}_{name}.png")
        figure.savefig(path, bbox_inches="tight", metadata={"Software": None})
        with plt.rc_context({"svg.hashsalt": "aerogaze"}):
            for form in self.vector_formats:
                undated = {"CreationDate" if form == "pdf" else "Date": None}
                figure.savefig(path.with_suffix(f".{form}"), bbox_inches="tight", metadata=undated)
        plt.close(figure)
        display(Image(path.read_bytes()), metadata={"image/png": {"alt": alt}})
        self.say(f"*{ORIGINS[data]}.* {caption}")

    def table(self, frame: pd.DataFrame, caption: str, *, data: Origin, form: str = ".2f") -> None:
        """Show a table, with its index unless that only counts the rows."""
        counted = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
        markup = frame.to_html(
            index=not counted,
            border=0,
            na_rep="n/a",
            float_format=lambda value: number(value, form),
            classes="tex2jax_ignore mathjax_ignore",
        )
        display(HTML(markup.replace("$", "<span>$</span>")))
        self.say(f"*{ORIGINS[data]}.* {caption}")

    def record(
        self, estimate: Interval | float, *, dataset: str, metric: str, **more: object
    ) -> None:
        """Keep a number, or a (value, low, high), for `results/<notebook>.csv`."""
        parts = estimate if isinstance(estimate, tuple) else (estimate,)
        values = dict(zip(("value", "low", "high"), parts, strict=False))
        self.record_table(pd.DataFrame([{"dataset": dataset, "metric": metric, **more, **values}]))

    def record_table(self, frame: pd.DataFrame) -> None:
        """Keep rows that have the result columns. Each replaces an earlier one of its kind."""
        for row in frame.to_dict("records"):
            names = {
                key: str(row[key]) for key in row.keys() - {"value", "low", "high", "se", "df"}
            }
            self._rows[tuple(sorted(names.items()))] = row

    def finish(self, answer: str) -> None:
        """Write the results, and show the answer. A published report has it at the top."""
        if self._rows:
            results = pd.DataFrame(self._rows.values())
            results = results.reindex(columns=list(dict.fromkeys([*RESULT_COLUMNS, *results])))
            path = self.path(f"results/{self.name}.csv")
            results.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")
        display(Markdown(f"**Answer.** {answer}"), metadata={"answer": True})

    def path(self, relative: str) -> Path:
        """Where to write a file that belongs to this page."""
        path = self.folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        return path
