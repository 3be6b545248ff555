"""The exercises, run in a Jupyter kernel as a student runs them."""

import re
import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).resolve().parents[1] / "notebooks" / "exercises"
SOLUTIONS = sorted(FOLDER.glob("solutions/*.ipynb"))
student_copy = runpy.run_path(str(FOLDER / "make_student_copies.py"))["student_copy"]

SEQUENTIAL = (
    "check.network(lambda s, f: keras.Sequential([keras.Input({shape}), keras.layers.Conv1D(4, 2), "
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
# Right answers that are not the solution's.
OTHER_WAYS = {
    "1_events": ["check.speed(lambda t, x, y: list(abs(np.diff(x + 1j * y)) / np.diff(t)))"],
    "3_patterns": [
        "import re\ncheck.contains(lambda s, p, gap: re.search(('.{0,%d}' % (gap - 1)).join(p), s))"
    ],
    "4_classifiers": [
        "check.person_folds(lambda p: model_selection.LeaveOneGroupOut().split(p, groups=p))"
    ],
    "5_durations": [
        "check.stranger(lambda model, x: adapt(model, [x]).decode(x)[1], fitted_model)"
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
    },
    "4_classifiers": {
        "check.chance(92, 50, 26)": "from 0 to 1",
        "check.chance(0.92, 0.5, 0.8)": "with even classes",
        "check.estimator(linear_model.LogisticRegression())": "A linear model",
        "check.estimator(ensemble.RandomForestClassifier)": "That is the class",
        SEQUENTIAL.format(shape="(s, f)", every=True, activation="softmax"): "at every step",
        SEQUENTIAL.format(shape="(s, f)", every=False, activation=None): "sum to 1",
        SEQUENTIAL.format(shape="(6, 44)", every=False, activation="softmax"): "the arguments",
        "check.held_out_scores(leaky_scores)": "seen its answers",
        "check.held_out_scores(lambda x, *rest: honest_scores(abs(x - x.mean(0)), *rest))": (
            "test fold's features"
        ),
        "check.held_out_scores(lambda x, y, folds: np.zeros(len(y)))": "misses a strong effect",
        "check.person_folds(lambda p: model_selection.KFold(5).split(p))": "on both sides",
        "check.person_folds(lambda p: None)": "`return`",
        "check.person_folds(lambda p: [(p != n, p == n) for n in set(p)])": "row numbers",
        "check.person_folds(lambda p: folds_by_person(p)[:2])": "every row once",
    },
    "5_durations": {
        "check.geometric(10, 10, 10)": "that is the mean",
        "check.geometric(10, 1, 1)": "how long it has been",
        "check.table([[5, 6], [3, 4]])": "six numbers",
        "check.table(lengths[::-1])": "swapped",
        "check.table(np.multiply(lengths, 2))": "sums to 1",
        "check.family(lambda d, rate=10.0: stats.poisson.pmf(d - 1, rate))": "their logs",
        "check.family(lambda d, rate=10.0: stats.poisson.logpmf(d, rate))": "d - 1 that is",
        "check.family(lambda d, rate: d)": "starts from the default",
        "check.pooled_shares(lambda h, n, s: h / n)": "own shares",
        "check.pooled_shares(lambda h, n, s: (h / n + h.sum() / n.sum()) / 2)": "should move less",
        "check.pooled_shares(lambda h, n, s: (h + s * np.mean(h / n)) / (n + s))": "all hits over",
        "check.pooled_shares(lambda h, n, s: (h + s / 2) / (n + s))": "not half",
        "check.pooled_shares(lambda h, n, s: pooled_shares(h, n, 10))": "Return such a share",
        "check.stranger(lambda m, x: m.predict_proba(x).argmax(1), fitted_model)": "a new one",
        "check.stranger(lambda m, x: adapt(m, [x]).predict_proba(x), fitted_model)": "`argmax`",
        "check.stranger(lambda m, x: adapt(m, [x]).decode(x), fitted_model)": "`argmax`",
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
    for attempt, words in zip(attempts, mistakes.values(), strict=True):
        assert error_in(attempt).startswith("NotYet"), attempt.source
        assert words in error_in(attempt), attempt.source
