"""The exercises, run in a Jupyter kernel as a student runs them."""

import re
import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).resolve().parents[2] / "notebooks" / "exercises"
SOLUTIONS = sorted(FOLDER.glob("solutions/*.ipynb"))
student_copy = runpy.run_path(str(FOLDER / "make_student_copies.py"))["student_copy"]

SEQUENTIAL = (
    "check.network(lambda s, f: keras.Sequential([keras.Input((s, f)), keras.layers.Conv1D(4, 2), "
    "keras.layers.LSTM(4, return_sequences={every}), keras.layers.Dense(2, {activation!r})]))"
)
GREEDY = """
def greedy(scan, pattern, gap):
    at = scan.find(pattern[0])
    for item in pattern[1:]:
        at = scan.find(item, at + 1, at + gap + 1) if at >= 0 else -1
    return at >= 0
check.contains(greedy)
"""
SPAN = """
from itertools import combinations
def within(scan, pattern, span):
    places = combinations(range(len(scan)), len(pattern))
    return any([scan[i] for i in at] == list(pattern) and at[-1] - at[0] <= span for at in places)
check.contains(lambda scan, pattern, gap: within(scan, pattern, {span}))
"""
LAYERS = (
    "check.network(lambda s, f: keras.Sequential([keras.Input({shape}), "
    "keras.layers.Conv1D({conv}), keras.layers.LSTM({units}), keras.layers.Dense(2, 'softmax')]))"
)
PIPELINE = """
from sklearn.pipeline import make_pipeline
scale = preprocessing.StandardScaler()
select = feature_selection.SelectKBest(k={k})
pipeline = make_pipeline({steps}, linear_model.LogisticRegression(max_iter=1000))
def predicted(x, y, folds, method="predict_proba"):
    return model_selection.cross_val_predict(pipeline, x, y, cv=folds, method=method)
check.held_out_scores(lambda *given: {answer})
"""


def layers(shape: str = "(s, f)", conv: str = "16, 2, activation='relu'", units: int = 16) -> str:
    return LAYERS.format(shape=shape, conv=conv, units=units)


def pipeline(
    steps: str = "scale, select", k: int = 20, answer: str = "predicted(*given)[:, 1]"
) -> str:
    return PIPELINE.format(steps=steps, k=k, answer=answer)


def of_fixations(answer: str) -> str:
    """An answer to 2.2, given the fixations' durations as d."""
    durations = "e.duration[e.kind == 'fixation']"
    return f"check.long_share(lambda s, e: {answer} if len(d := {durations}) else float('nan'))"


def decoding(answer: str) -> str:
    """An answer to 5.5, given the model as m and the dwells as x."""
    return f"check.new_participant(lambda m, x: {answer}, fitted_model)"


def with_chance(chance: str) -> str:
    """An answer to 1.3, given the shares of yes as p and q."""
    return (
        "def attempt(found, true):\n"
        "    p, q = found.mean(), true.mean()\n"
        f"    return (np.mean(found == true) - ({chance})) / (1 - ({chance}))\n"
        "check.kappa(attempt)"
    )


# Right answers that are not the solution's.
OTHER_WAYS = {
    "1_events": ["check.speed(lambda t, x, y: list(abs(np.diff(x + 1j * y)) / np.diff(t)))"],
    "2_features": [
        of_fixations("sum(d > 0.4) / len(d)"),
        "check.smooth(lambda w: w.groupby('recording').pupil_mean.rolling(3, 1).mean())",
    ],
    "3_patterns": [
        "import re\ncheck.contains(lambda s, p, gap: re.search(('.{0,%d}' % (gap - 1)).join(p), s))"
    ],
    "4_classifiers": [
        "check.person_folds(lambda p: model_selection.LeaveOneGroupOut().split(p, groups=p))",
        "check.chance(0.92, 0.5, 0.26)",
        pipeline("select, scale"),
    ],
    "5_durations": [
        decoding("adapt(m, [x]).decode(x)[1]"),
        decoding("list(adapt(m, [x], n_iter=10).predict_proba(x)[:, 1] > 0.5)"),
    ],
}
# Typical mistakes, and words from the explanation that each must get.
MISTAKES = {
    "1_events": {
        "check.speed(lambda t, x, y: None)": "`return`",
        "check.speed(lambda t, x, y: np.hypot(np.diff(x), np.diff(y)))": "are distances",
        "check.speed(lambda t, x, y: 100 * np.hypot(np.diff(x), np.diff(y)))": "100 Hz alone",
        "check.speed(lambda t, x, y: abs(np.diff(x)) / np.diff(t))": "in y as well",
        "check.shortest_fixation(samples, 'down', 'up', 'down')": "saccades are found first",
        "check.shortest_fixation(samples, 'fewer', 'up', 'same')": 'must be "up"',
        "check.kappa(lambda a, b: np.mean(a == b))": "plain agreement",
        "check.kappa(lambda a, b: 2 * np.mean(a == b) - 1)": "not one half",
        "check.speed(lambda t, x, y: x)": "one fewer",
        "check.speed(lambda t, x, y: 500)": "one fewer",
        "check.speed(lambda t, x, y: speed(t, x, y) / 1000)": "nothing needs converting",
        "check.speed(lambda t, x, y: speed(t, x, y)[1:])": "one fewer",
        "check.speed(lambda t, x, y: np.diff(np.hypot(x, y)) / np.diff(t))": "Try your function",
        "check.speed(lambda t, x, y: [5, 0, 13][: len(t) - 1] / np.diff(t))": "any number",
        "check.shortest_fixation(samples, 'up', 'down', 'same')": "nothing replaces it",
        "check.shortest_fixation(samples, 'down', 'same', 'same')": "mean of the rest",
        "check.kappa(lambda a, b: 0)": "Are yours?",
        "check.kappa(lambda a, b: abs(kappa(a, b)))": "Are yours?",
        "check.kappa(lambda a, b: 100 * kappa(a, b))": "Are yours?",
        with_chance("p * q"): "both say no",
        with_chance("q * q + (1 - q) * (1 - q)"): "Are yours?",
        with_chance("0.8 * p + 0.2 * (1 - p)"): "40% and 20%",
    },
    "2_features": {
        "check.counts(samples, 10, 4, 40)": "run past the end",
        "check.counts(samples, 9, 1, 40)": "sequences overlap too",
        "check.counts(samples, 9, 4, 60)": "shared seconds twice",
        "check.long_share(lambda s, e: (e.duration > 0.4).mean())": "blinks are events too",
        "check.long_share(lambda s, e: (e.duration > 400).mean())": "not milliseconds",
        "check.long_share(lambda s, e: max(0, long_share(s, e)))": "should give NaN",
        "check.smooth(leaky_smooth)": "future is leaking",
        "check.smooth(lambda w: w.pupil_mean.rolling(3, min_periods=1).mean())": "recording B",
        "check.smooth(lambda w: w.pupil_mean)": "Nothing leaks, but",
        "check.counts(samples, 4, 9, 40)": "first few starts",
        "check.counts(samples, 9, 3, 40)": "ends at the sixth",
        "check.counts(samples, 9, 4, 40_000)": "sixth window start",
        of_fixations("(d < 0.4).mean()"): "short fixations",
        of_fixations("(d >= 0.4).mean()"): "one too many",
        of_fixations("(d > 0.45).mean()"): "2 out of 8",
        of_fixations("d.mean()"): "mean duration",
        of_fixations("d.median()"): "2 out of 8",
        of_fixations("0.4"): "2 out of 8",
        of_fixations("2 / 8"): "2 out of 3",
        of_fixations("100 * (d > 0.4).mean()"): "not a percentage",
        "check.smooth(lambda w: None)": "`return`",
        "check.smooth(lambda w: w)": "one number for each row",
        "check.smooth(lambda w: 0 * w.pupil_mean)": "Nothing leaks, but",
        "check.smooth(lambda w: w.groupby('recording').pupil_mean.rolling(4, 1).mean())": "the two",
        "check.smooth(lambda w: [3, 3.5, 5, 5, 6, 5, 5.5, 13 / 3, 4, 5])": "three recordings",
        "check.smooth(lambda w: smooth(w.assign(recording=w.index // 5)))": "three recordings",
    },
    "3_patterns": {
        "check.support(five, 6, 3, 2)": "still counts once",
        "check.support(five, 5, 3, 2)": "order matters",
        "check.support(five, 4, 4, 2)": "a gap of 3",
        "check.pattern_counts(random_scans, 'down', 'up', 'up')": "0.3 is a share",
        "check.contains(lambda scan, pattern, gap: pattern in scan)": "may come in between",
        GREEDY: "first B leads nowhere",
        SPAN.format(span="gap"): "not on the whole span",
        SPAN.format(span="gap * (len(pattern) - 1)"): "cannot pay for a long one",
        "check.contains(lambda scan, pattern, gap: None)": "`return`",
        "check.contains(lambda scan, pattern, gap: set(pattern) <= set(scan))": "pattern's order",
        "check.contains(lambda scan, pattern, gap: contains(scan, pattern, gap + 1))": "is 2 here",
        "check.pattern_counts(random_scans, 'up', 'up', 'same')": "without being in 30%",
        "check.pattern_counts(random_scans, 'down', 'down', 'same')": "still a match",
        "check.pattern_counts(random_scans, 'down', 'up', 'down')": "0.3 is a share",
        "check.support(five, 2, 3, 4)": "with no limit",
        "check.support(five, 0.8, 0.6, 0.4)": "one by one",
        "check.support(five, 4, 3, 3)": "straight after",
        "check.contains(lambda scan, pattern, gap: scan)": "should be False",
        "check.contains(lambda scan, pattern, gap: False)": "should be True",
        "check.contains(lambda s, p, gap: contains(p, s, gap))": "may come in between",
        "check.contains(lambda s, p, gap: contains(s, p, gap - 1))": "exactly max_gap",
        "check.contains(lambda s, p, gap: contains(s, p[:3], gap))": "any number of steps",
        "check.contains(lambda s, p, gap: len(p) > 1 and contains(s, p, gap))": "one step has no",
        "check.contains(lambda s, p, gap: len(p) < 2 or contains(s, p, gap))": "must still be in",
    },
    "4_classifiers": {
        "check.chance(92, 50, 26)": "from 0 to 1",
        "check.chance(0.92, 0.5, 0.8)": "with even classes",
        "check.estimator(linear_model.LogisticRegression())": "A linear model",
        "check.estimator(ensemble.RandomForestClassifier)": "That is the class",
        SEQUENTIAL.format(every=True, activation="softmax"): "at every step",
        SEQUENTIAL.format(every=False, activation=None): "sum to 1",
        layers(shape="(6, 44)"): "the arguments",
        "check.held_out_scores(leaky_scores)": "seen its answers",
        "check.held_out_scores(lambda x, *rest: honest_scores(abs(x - x.mean(0)), *rest))": (
            "test fold's features"
        ),
        "check.held_out_scores(lambda x, y, folds: np.zeros(len(y)))": "the three steps",
        "check.person_folds(lambda p: model_selection.KFold(5).split(p))": "on both sides",
        "check.person_folds(lambda p: None)": "`return`",
        "check.person_folds(lambda p: [(p != n, p == n) for n in set(p)])": "row numbers",
        "check.person_folds(lambda p: folds_by_person(p)[:2])": "every row once",
        "check.chance(0.5, 0.92, 0.26)": "from 0 to 1",
        "check.chance(0.92, 0.92, 0.26)": "mean of those two",
        "check.chance(0.92, 0.5, 0.2 / 0.8)": "count the hits",
        "check.estimator(ensemble.RandomForestRegressor())": "no `predict_proba`",
        "check.estimator(y)": "no `predict_proba`",
        layers(shape="(f, s)"): "the arguments",
        layers(conv="2, 16, padding='same', activation='relu'"): "filters comes first",
        layers(conv="16, 1, activation='relu'"): "kernel_size=1",
        layers(conv="16, 2"): "Without a ReLU",
        layers(units=2): "has 2 units",
        "check.held_out_scores(lambda x, y, folds: y)": "seen its answers",
        "check.held_out_scores(lambda x, y, folds: np.arange(len(y)) % 2)": "decisions",
        "check.held_out_scores(lambda x, y, folds: x[:, -1])": "the three steps",
        pipeline("scale"): "selection is gone",
        pipeline("select"): "scaling is gone",
        pipeline(k=2): "the three steps",
        pipeline(answer="predicted(*given)[:, 0]"): "high for no",
        pipeline(answer="predicted(*given, 'predict')"): "decisions",
        "check.person_folds(lambda p: p)": "a pair for each fold",
        "check.person_folds(lambda p: folds)": "on both sides",
        "check.person_folds(lambda p: [fold[::-1] for fold in folds_by_person(p)])": "rows first",
        "check.person_folds(lambda p: [(a[1:], b) for a, b in folds_by_person(p)])": "every row",
        "check.person_folds(lambda p: [(np.where(p != n)[0], np.where(p == n)[0]) "
        "for n in range(10)])": "participants 101 to 134",
    },
    "5_durations": {
        "check.geometric(10, 10, 10)": "that is the mean",
        "check.geometric(10, 1, 1)": "how long it has been",
        "check.table([[5, 6], [3, 4]])": "six numbers",
        "check.table(duration_table[::-1])": "swapped",
        "check.table(np.multiply(duration_table, 2))": "sums to 1",
        "check.family(lambda d, rate=10.0: stats.poisson.pmf(d - 1, rate))": "their logs",
        "check.family(lambda d, rate=10.0: stats.poisson.logpmf(d, rate))": "d - 1 that is",
        "check.family(lambda d, rate: d)": "starts from the default",
        "check.pooled_shares(lambda h, n, s: h / n)": "own shares",
        "check.pooled_shares(lambda h, n, s: (h / n + h.sum() / n.sum()) / 2)": "should move less",
        "check.pooled_shares(lambda h, n, s: (h + s * np.mean(h / n)) / (n + s))": "all hits over",
        "check.pooled_shares(lambda h, n, s: (h + s / 2) / (n + s))": "not half",
        "check.pooled_shares(lambda h, n, s: pooled_shares(h, n, 10))": "Return such a share",
        "check.geometric(9, 1, 10)": "first step counts",
        "check.geometric(10, 0, 10)": "Go on",
        "check.geometric(10, 1, 9)": "count step 21",
        "check.table(np.roll(duration_table, -1, axis=1))": "a step short",
        "check.table(np.full((2, 6), 1 / 6))": "two equal entries",
        "check.family(bell)": "Keep the arguments",
        "check.family(lambda d, rate=10.0: d)": "log of P(d - 1)",
        "check.family(lambda d, rate=10.0: poisson(d))": "with this rate",
        "check.family(lambda d, rate=10.0: -poisson(d, rate))": "log of P(d - 1)",
        "check.family(lambda d, rate=10.0: poisson(d, rate - 1))": "with this rate",
        "check.family(lambda d, rate=0.0: poisson(d, rate))": "above 0",
        "check.pooled_shares(lambda h, n, s: true_shares)": "arguments alone",
        "check.pooled_shares(lambda h, n, s: pooled_shares(n, h, s))": "Return such a share",
        "check.pooled_shares(lambda h, n, s: (h + s * 0.15) / (n + s))": "everybody with 60%",
        decoding("m.predict_proba(x).argmax(1)"): "a new one",
        decoding("adapt(m, [x]).predict_proba(x)"): "`argmax`",
        decoding("adapt(m, [x]).decode(x)"): "`argmax`",
        decoding("adapt(m, [x]).predict_proba(x).argmin(1)"): "least probable",
        decoding("adapt(m, [x]).predict_proba(x).argmax(0)"): "`argmax`",
        decoding("adapt(m, [x]).filter(x).argmax(1)"): "filtered posteriors",
        decoding("adapted_model.predict_proba(x).argmax(1)"): "a new one",
        decoding("np.roll(states_of(m, x), 1)"): "not the adapted model's",
        decoding("states_of(m, new_dwells)"): "another participant's",
        decoding("hidden"): "another participant's",
        decoding("np.resize(hidden, len(x))"): "not the adapted model's",
        decoding("np.zeros(len(x), int)"): "not the adapted model's",
        decoding("x"): "`argmax`",
        decoding("None"): "`return`",
    },
}
each_notebook = pytest.mark.parametrize("solution", SOLUTIONS, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def execute():
    """Run cells from a clean slate in a folder. One kernel serves, since imports are slow."""
    client = NotebookClient(nbformat.v4.new_notebook(), kernel_name="python3", allow_errors=True)

    def run(cells, folder):
        reset = (
            f"%reset -f\nimport os, sys\nos.chdir({str(folder)!r})\n"
            "sys.path[:] = [entry for entry in sys.path if entry != '..']\n"
            "sys.path_importer_cache.clear()\n"
            "for name in [n for n in sys.modules if n.split('.')[0] == 'checks']:\n"
            "    del sys.modules[name]\n"
            "del os, sys"
        )
        client.nb.cells = [nbformat.v4.new_code_cell(reset), *cells]
        for index, cell in enumerate(client.nb.cells):
            client.execute_cell(cell, index)
        assert not error_in(client.nb.cells[0])

    with client.setup_kernel():
        yield run


def error_in(cell):
    errors = [shown for shown in cell.get("outputs", []) if shown.output_type == "error"]
    return f"{errors[0].ename}: {errors[0].evalue}" if errors else ""


def tagged(cell, tag):
    return tag in cell.metadata.get("tags", [])


def test_student_copies_are_up_to_date():
    copies = {path.name: nbformat.read(path, 4) for path in FOLDER.glob("*.ipynb")}
    assert copies.keys() == {f"{name}.ipynb" for name in MISTAKES}
    assert copies == {path.name: student_copy(path) for path in SOLUTIONS}, (
        "run notebooks/exercises/make_student_copies.py"
    )


@each_notebook
def test_every_check_meets_two_mistakes_or_more(solution):
    for name in re.findall(r"check\.\w+\(", solution.read_text("utf-8")):
        assert sum(name in mistake for mistake in MISTAKES[solution.stem]) >= 2, name


def test_a_misplaced_mark_cannot_publish_an_answer(tmp_path):
    cell = nbformat.v4.new_code_cell("answer = [\n    42,\n]  # SOLUTION")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "solution.ipynb")
    with pytest.raises(ValueError, match="misplaced"):
        student_copy(tmp_path / "solution.ipynb")


@each_notebook
def test_every_blank_fails_its_check_and_the_rest_runs(solution, execute):
    cells = nbformat.read(FOLDER / solution.name, 4).cells
    cells = [cell for cell in cells if not tagged(cell, "uses-answer")]
    execute(cells, FOLDER)
    assert sum(tagged(cell, "exercise") for cell in cells) >= 3
    for cell in cells:
        if tagged(cell, "exercise"):
            assert error_in(cell).startswith("NotYet: Replace"), cell.source
        else:
            assert not error_in(cell), cell.source


@each_notebook
def test_solutions_pass_and_mistakes_are_explained(solution, execute):
    cells, mistakes = nbformat.read(solution, 4).cells, MISTAKES[solution.stem]
    attempts = [nbformat.v4.new_code_cell(source) for source in mistakes]
    for source in OTHER_WAYS.get(solution.stem, []):
        cells.append(nbformat.v4.new_code_cell(source, metadata={"tags": ["exercise"]}))
    execute(cells + attempts, solution.parent)
    for cell in cells:
        assert not error_in(cell), cell.source
        if tagged(cell, "exercise"):
            assert cell.outputs[-1].data["text/markdown"].startswith("**Correct.**")
        for output in cell.get("outputs", []):
            shown = output.get("data", {})
            if output.output_type == "execute_result":  # a table, and never a bare value
                assert "text/html" in shown, cell.source
    unexplained = {
        attempt.source: error_in(attempt) or "accepted"
        for attempt, words in zip(attempts, mistakes.values(), strict=True)
        if not error_in(attempt).startswith("NotYet") or words not in error_in(attempt)
    }
    assert not unexplained, "\n".join(map(str, unexplained.items()))
