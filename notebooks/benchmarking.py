"""The workloads, peers and clocks of benchmarks.ipynb.

Run as a script, it copies reports/results/benchmarks.csv into the table of docs/performance.md.
"""

import itertools
import json
import multiprocessing
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import chdir, suppress
from dataclasses import astuple, replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from joblib.externals.loky import get_reusable_executor
from prefixspan import PrefixSpan
from threadpoolctl import threadpool_limits

from aerogaze.classifiers.networks import BATCH, LEARNING_RATE, Network, build_network, import_keras
from aerogaze.datasets.radar import SCREEN, simulate_radar
from aerogaze.gaze import clean, detect_events, window_features
from aerogaze.markov import HSMM, Durations
from aerogaze.mining import mine
from aerogaze.paths import project_root
from aerogaze.recordings import read
from aerogaze.study.radar import radar_windows
from aerogaze.study.run import PROFILES, Run

ITEMS = np.array(list("ABCDEF"))
SUPPORT = 0.1
NOT_RUN = (np.nan, None)  # a peer's seconds, and whether its answer agrees


def timed(call, repeats=5):
    """The least processor time (s) of several calls on one thread, and the last result."""
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            result = None  # freeing the previous result is no part of the next call
            started = time.process_time()
            result = call()
            seconds.append(time.process_time() - started)
    return min(seconds), result


def apart(function, *args):
    """Call in a fresh process, for code that can crash or that loads TensorFlow."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def machine():
    """The processor, system and versions behind a run's figures."""
    cpuinfo = Path("/proc/cpuinfo")
    named = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    versions = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "tensorflow"))
    return (
        f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores, "
        f"{platform.system()} {platform.machine()}; Python {platform.python_version()}, {versions}"
    )


# The HSMM


def hsmm(longest):
    """Three states with normal durations, and six symbols."""
    durations = Durations.from_parameters("normal", [(12, 3.7), (5, 1.6), (8, 2.3)], longest)
    symbols = np.array([[6, 4, 1, 1, 1, 1], [1, 1, 6, 4, 1, 1], [1, 1, 1, 1, 6, 4]]) / 14
    return HSMM.from_tables([0.5, 0.3, 0.2], (1 - np.eye(3)) / 2, durations.pmf(), symbols)


def symbols(steps, seed):
    """That many steps of the model, in sequences of 10,000."""
    model, rng = hsmm(50), np.random.default_rng(seed)
    return [model.sample(10_000, rng)[0] for _ in range(steps // 10_000)]


_MHSMM = """
suppressMessages(library(mhsmm))
table <- function(name) unname(as.matrix(read.table(name)))
data <- structure(list(x = scan("x", quiet = TRUE) + 1, N = scan("n", quiet = TRUE)),
                  class = "hsmm.data")
d <- t(table("durations"))
spec <- hsmmspec(init = c(table("start")), transition = table("transitions"),
                 parms.emission = list(B = table("emissions")),
                 dens.emission = function(x, j, model) model$parms.emission$B[j, x],
                 sojourn = list(type = "nonparametric", d = d))
mstep <- function(x, wt) { counts <- rowsum(wt, x); list(B = t(counts) / colSums(counts)) }
if (commandArgs(TRUE) == "fit") {
  used <- system.time(fit <- hsmmfit(data, spec, mstep = mstep, M = nrow(d), maxit = 1))
  answer <- c(fit$loglik, t(fit$model$parms.emission$B))
} else {
  fit <- hsmmfit(list(x = data$x[1:1000], N = 1000), spec, mstep = mstep, M = nrow(d), maxit = 1)
  fit$model[names(spec)] <- spec  # predict needs a fit: give it the starting parameters back
  fit$model$d <- d
  used <- system.time(path <- predict(fit, data))
  answer <- path$s - 1
}
writeLines(sprintf("%.17g", c(used[1] + used[2], answer)), "answer")
"""


def _mhsmm(task, model, sequences):
    """Seconds and answer of R's mhsmm, timed inside R; None if it is not installed."""
    rscript = shutil.which("Rscript")
    if (
        not rscript
        or subprocess.run([rscript, "-e", "library(mhsmm)"], capture_output=True).returncode
    ):
        return None
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("peer.R").write_text(_MHSMM)
        np.savetxt("x", np.concatenate(sequences), "%d")
        np.savetxt("n", [len(x) for x in sequences], "%d")
        np.savetxt("start", model.start)
        np.savetxt("transitions", model.transitions)
        np.savetxt("durations", model.durations.pmf())
        np.savetxt("emissions", model.emissions.table[:, 0])
        subprocess.run([rscript, "peer.R", task], check=True, stdout=subprocess.DEVNULL)
        answer = np.loadtxt("answer")
    return answer[0], answer[1:]


def _same_update(fitted, log_likelihood, emissions):
    ours = fitted.history_[0], *fitted.emissions.table.ravel()
    return np.allclose(ours, [log_likelihood, *np.ravel(emissions)], rtol=1e-7, atol=0)


def mhsmm_em(longest, sequences):
    """It agrees if the log-likelihood and the updated emissions are ours."""
    if not (peer := _mhsmm("fit", hsmm(longest), sequences)):
        return NOT_RUN
    return peer[0], _same_update(hsmm(longest).fit(sequences, 1), peer[1][0], peer[1][1:])


def mhsmm_viterbi(longest, sequences):
    """Also returns the share of steps with our state. Its path need not be the best one, so it
    agrees if none of its paths is more probable than ours."""
    model = hsmm(longest)
    if not (peer := _mhsmm("decode", model, sequences)):
        return *NOT_RUN, np.nan
    paths = peer[1].astype(int).reshape(len(sequences), -1)
    best, ours = zip(*map(model.decode, sequences), strict=True)
    theirs = [_log_joint(model, *pair) for pair in zip(sequences, paths, strict=True)]
    recomputed = [_log_joint(model, *pair) for pair in zip(sequences, ours, strict=True)]
    agrees = np.allclose(recomputed, best) and (np.subtract(best, theirs) > -1e-6).all()
    return peer[0], agrees, (paths == ours).mean()


def _log_joint(model, x, path):
    first = np.flatnonzero(np.diff(path, prepend=-1))
    states, lengths = path[first], np.diff(first, append=len(path))
    last = first == first[-1]
    lasting = sum(
        model.durations.log_likelihood(j, lengths[states == j], last[states == j]).sum()
        for j in range(model.n_states)
    )
    chances = [[model.start[path[0]]], model.transitions[states[:-1], states[1:]]]
    return lasting + np.log(np.concatenate([*chances, model.emissions.table[path, 0, x]])).sum()


def hmmlearn_em(sequences):
    """Its quicker implementation. It agrees if our engine, given geometric durations, does."""
    if not find_spec("hmmlearn"):
        return NOT_RUN
    from hmmlearn.hmm import CategoricalHMM

    model, x = hsmm(50), np.concatenate(sequences)[:, None]
    stay = 1 - 1 / model.durations.means

    def fit(implementation):
        peer = CategoricalHMM(3, n_iter=1, init_params="", implementation=implementation)
        peer.startprob_, peer.emissionprob_ = model.start, model.emissions.table[:, 0]
        peer.transmat_ = np.diag(stay) + (1 - stay[:, None]) * model.transitions
        return peer.fit(x, [len(part) for part in sequences])

    (scaling, peer), (logs, _) = timed(lambda: fit("scaling")), timed(lambda: fit("log"), 2)
    ours = HSMM(model.start, model.transitions, Durations.geometric(stay), model.emissions)
    agrees = _same_update(ours.fit(sequences, 1), peer.monitor_.history[0], peer.emissionprob_)
    return min(scaling, logs), agrees


# The miner


def events(sequences, length, seed, real_time=False):
    """Six equally likely items, one a step, or 0.2 to 1.5 s apart in hundredths."""
    rng, shape = np.random.default_rng(seed), (sequences, length)
    gaps = rng.integers(20, 151, shape) if real_time else np.ones(shape, int)
    return pd.DataFrame(
        {
            "sequence": np.arange(sequences).repeat(length),
            "time": gaps.cumsum(1).ravel() / 100 if real_time else gaps.cumsum(1).ravel(),
            "item": rng.choice(ITEMS, sequences * length),
        }
    )


def _agrees(table, limits, supports):
    found = mine(table, SUPPORT, **limits)
    words = ("".join(item for (item,) in pattern) for pattern in found["pattern"])
    return dict(zip(words, found["support"], strict=True)) == supports


def _count(table):
    return round(SUPPORT * table["sequence"].nunique())


def pycspade(table, **limits):
    """It agrees if it finds our patterns, with our supports."""
    if not find_spec("pycspade"):
        return NOT_RUN
    seconds, supports = apart(_pycspade, table, limits)
    return seconds, _agrees(table, limits, supports)


def _pycspade(table, limits):
    from pycspade import spade

    ticks = 100 if table["time"].dtype.kind == "f" else 1  # it takes whole numbers only
    options = {
        name.replace("_", ""): round(ticks * limits[name]) for name in limits if "gap" in name
    }
    rows = [table["sequence"] + 1, (table["time"] * ticks).round(), np.ones(len(table))]
    # Given exactly k / n, it can lose the patterns of support k.
    options["support"] = (_count(table) - 0.5) / table["sequence"].nunique()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        np.savetxt("events", np.c_[*rows, ITEMS.searchsorted(table["item"].tolist()) + 1], "%d")
        seconds, result = timed(lambda: spade("events", maxlen=limits["max_length"], **options), 1)
    return seconds, {
        "".join(ITEMS[int(code) - 1] for code in found.name.split("->")): found.noccurs
        for found in result["mined_objects"]
    }


def prefixspan(table, **limits):
    """It knows no time. For a window, it mines each sequence's slices of that span."""
    sequences, needed = table.groupby("sequence")["item"].agg(list).tolist(), _count(table)

    def frequent(database, count):
        miner = PrefixSpan(database)
        miner.maxlen = limits["max_length"]
        return {"".join(pattern): support for support, pattern in miner.frequent(count)}

    def in_windows():
        span = limits["max_window"] + 1
        slices = ([items[t : t + span] for t in range(len(items))] for items in sequences)
        counts = Counter(itertools.chain.from_iterable(frequent(each, 1) for each in slices))
        return {pattern: count for pattern, count in counts.items() if count >= needed}

    search = in_windows if "max_window" in limits else lambda: frequent(sequences, needed)
    seconds, supports = timed(search, 1)
    return seconds, _agrees(table, limits, supports)


# The rest of the pipeline


def preprocessing(minutes, seed):
    """Seconds to clean a recording and find its events and features, and to read it as CSV."""
    recording = simulate_radar(0, minutes, seed=seed).recording

    def preprocess():
        samples = clean(recording)
        return window_features(samples, detect_events(samples), SCREEN)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "gaze.csv"
        recording.samples.round(3).to_csv(path, index=False)  # as many digits as a tracker writes
        return timed(preprocess)[0], timed(lambda: pd.read_csv(path))[0]


def exports(minutes, seed, folder):
    """One simulated recording, written with each format's columns. Gives the paths by name."""
    samples = simulate_radar(0, minutes, seed=seed).recording.samples.round(3)
    time, x, y, pupil = (samples[name] for name in ("time", "x", "y", "pupil"))
    ms, seen = (1000 * time).round().astype(int), x.notna() * 1
    u, v = (x / SCREEN.width_px).round(5).fillna(0), (y / SCREEN.height_px).round(5).fillna(0)

    def eyes(*names, lost=np.nan):
        pairs = zip(names, (x, y, pupil), strict=True)
        return {n.format(s, s[0]): c.fillna(lost) for n, c in pairs for s in ("Left", "Right")}

    plain = {"time": time, "x": x, "y": y, "pupil": pupil}
    tables = {
        "plain.csv": plain,
        "plain, UTF-16.csv": plain,
        "plain, a twentieth of it.xlsx": {name: c[: len(c) // 20] for name, c in plain.items()},
        "smi_iview.tsv": {"Time": 1000 * ms, "Type": "SMP", "Trial": 1}
        | eyes("{1} POR X [px]", "{1} POR Y [px]", "{1} Mapped Diameter [mm]", lost=0),
        "smi_begaze.tsv": {"RecordingTime [ms]": ms, "Participant": "P1"}
        | {f"Category {s}": np.where(seen, "Fixation", "Blink") for s in ("Left", "Right")}
        | eyes(*(f"Point of Regard {{}} {a} [px]" for a in "XY"), "Pupil Diameter {} [mm]", lost=0),
        "tobii_studio.tsv": {"Timestamp": ms, "GazePointX": x.fillna(0), "GazePointY": y.fillna(0)}
        | {f"Validity{side}": 4 - 4 * seen for side in ("Left", "Right")}
        | eyes("GazePointX{}", "GazePointY{}", "Pupil{}", lost=-1),
        "pygaze_tobii.tsv": {
            "TimeStamp": ms,
            "GazePointX": x.fillna(-1),
            "GazePointY": y.fillna(-1),
        }
        | {f"Validity{side}": seen for side in ("Left", "Right")}
        | eyes("GazePointX{}", "GazePointY{}", "PupilSize{}", lost=-1),
        "tobii_pro_lab.tsv": {"Recording timestamp [ms]": ms, "Sensor": "Eye Tracker"}
        | {"Gaze point X": x, "Gaze point Y": y}
        | eyes("Gaze point {} X", "Gaze point {} Y", "Pupil diameter {}"),
        "pupil_core.csv": {"gaze_timestamp": time, "confidence": seen, "norm_pos_x": u}
        | {"norm_pos_y": v, "base_data": time.map("{0}-0 {0}-1".format)},
        "pupil_neon.csv": {"recording id": "a", "timestamp [ns]": 17 * 10**17 + 10**6 * ms}
        | {"gaze x [px]": x.fillna(0), "gaze y [px]": y.fillna(0), "worn": seen},
        "gazepoint.csv": {"TIME": time, "BPOGX": u, "BPOGY": v, "BPOGV": seen, "LPMM": pupil},
        "bids_physio.tsv.gz": plain,
    }
    paths = {file.split(".")[0].removesuffix("_physio"): folder / file for file in tables}
    for path, columns in zip(paths.values(), tables.values(), strict=True):
        if path.suffix == ".xlsx":
            pd.DataFrame(columns).to_excel(path, index=False)
        else:
            pd.DataFrame(columns).to_csv(path, index=False, **_dialect(path))
    about = {"Columns": ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"]}
    (folder / "bids_physio.json").write_text(json.dumps(about | {"x_coordinate": {"Units": "px"}}))

    lines = ["** CONVERTED FROM a.edf", "START\t0 \tLEFT\tSAMPLES\tEVENTS"]
    lines += ["SAMPLES\tGAZE\tLEFT\tRATE\t 100.00\tTRACKING\tCR\tFILTER\t2"]
    for t, *values in zip(ms, x, y, 300 * pupil.fillna(0), strict=True):
        cells = "\t".join(f"{value:7.1f}" for value in values).replace("nan", "  .")
        lines.append(f"{t}\t{cells}\t...")
        if t % 300 == 0:
            lines.append(f"SFIX L   {t}")
    (folder / "eyelink.asc").write_text("\n".join([*lines, f"END\t{t} \tSAMPLES\tEVENTS\n"]))
    return paths | {"eyelink": folder / "eyelink.asc"}


def _dialect(path):
    return {
        "sep": "," if path.suffix == ".csv" else "\t",
        "encoding": "utf-16" if "UTF-16" in path.name else "utf-8",
    } | ({"header": None} if path.suffix == ".gz" else {})


def reading(path):
    """Seconds for `read`, and for pandas to parse the file with no checks."""
    ours, (recording,) = timed(lambda: read(path), 3)
    if not path.name.startswith(recording.format):
        raise ValueError(f"{path.name} was read as {recording.format}")
    if path.suffix == ".xlsx":
        return ours, timed(lambda: pd.read_excel(path), 3)[0]
    return ours, timed(lambda: pd.read_csv(path, **_dialect(path)), 3)[0]


_PYMOVEMENTS = """
import sys, time, warnings
import pymovements as pm
warnings.simplefilter("ignore")
path, (width, height, *mm) = sys.argv[1], map(float, sys.argv[2:])
seconds = []
for _ in range(5):
    screen = pm.Experiment(int(width), int(height), *(n / 10 for n in mm), "upper left", 100)
    started = time.process_time()
    if path.endswith(".asc"):
        gaze = pm.gaze.from_asc(path, experiment=screen)
    else:
        gaze = pm.gaze.from_csv(
            path, screen, time_column="time", time_unit="s", pixel_columns=["x", "y"]
        )
    gaze.pix2deg()
    gaze.pos2vel()
    gaze.detect("ivt")
    gaze.detect("microsaccades")
    seconds.append(time.process_time() - started)
print(min(seconds), len(gaze.samples), gaze.samples["pixel"].list.get(0).fill_nan(None).mean())
"""


def file_to_events(path):
    """Seconds for us and for pymovements. Its detectors differ: it agrees if it read our samples.

    It runs in a process of its own, from a folder of its own, since it brings pyarrow.
    """
    ours = timed(lambda: detect_events(clean(read(path, SCREEN)[0])))[0]
    folder = project_root() / os.environ.get("AEROGAZE_PEERS", "build/peers")
    if not (folder / "pymovements").exists():
        return ours, *NOT_RUN
    threads = dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    command = [sys.executable, "-c", _PYMOVEMENTS, path, *map(str, astuple(SCREEN))]
    said = subprocess.check_output(command, env=os.environ | threads | {"PYTHONPATH": str(folder)})
    seconds, *theirs = map(float, said.split())
    x = read(path)[0].samples["x"]
    return ours, seconds, np.allclose(theirs, [len(x), x.mean()])


def training_step(batches, seed):
    """Seconds a step for our CNN-LSTM and for plain ``model.fit``, and whether they agree."""
    keras, rng = import_keras(), np.random.default_rng(seed)
    x, y = rng.random((batches * BATCH, 6, 44), "float32"), rng.integers(2, size=batches * BATCH)

    def clock(ends):
        return keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: ends.append(time.process_time())
        )

    def clocked(steps, features):
        model = build_network("cnn_lstm", steps)
        fit = model.fit
        model.fit = lambda *args, callbacks, **more: fit(*args, callbacks=[clock(ours)], **more)
        return model

    ours, theirs = [], []
    network = Network(clocked, epochs=8, seed=seed).fit(x, y)
    plain = build_network("cnn_lstm", unroll=False)
    plain.set_weights(network.weights_)
    agrees = np.allclose(plain(x[:BATCH]), network.predict_proba(x[:BATCH]), atol=1e-5)
    plain.compile(
        keras.optimizers.Adam(LEARNING_RATE),
        "sparse_categorical_crossentropy",
        metrics=["accuracy"],
    )
    plain.fit(x, y, batch_size=BATCH, epochs=8, callbacks=[clock(theirs)], verbose=0)
    return np.diff(ours).min() / batches, np.diff(theirs).min() / batches, agrees


FIRST_CALLS = {
    "HSMM": "from aerogaze.markov import HSMM\n"
    "m = HSMM.from_tables([1, 0], [[0, 1], [1, 0]], [[0.5, 0.5]] * 2, [[0.5, 0.5]] * 2)\n"
    "m.fit([[0, 1, 1]], 1).decode([0, 1, 1])",
    "miner": "import pandas as pd\nfrom aerogaze.mining import mine\n"
    "mine(pd.DataFrame({'sequence': 1, 'time': [1, 2], 'item': ['A', 'B']}), 1, max_gap=1)",
}


def first_call(name):
    """Seconds for a fresh process to import an engine and call it, with its kernels cached."""
    code = f"from time import process_time as now\nt = now()\n{FIRST_CALLS[name]}\nprint(now() - t)"
    threads = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return min(
        float(subprocess.check_output([sys.executable, "-c", code], env=threads)) for _ in range(3)
    )


def many_recordings(counts, minutes, seed):
    """Simulate and preprocess each number of controllers as the study does, on local workers.

    Gives the seconds of all processes, a worker's peak memory, and the size of the result (MB).
    """
    os.environ.pop("AEROGAZE_CLUSTER", None)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # no progress bars
    rows, me, used = {}, psutil.Process(), {}
    for count in [2, *counts]:  # the first round starts the workers
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
            run = Run(
                replace(PROFILES["default"], controllers=count, minutes=minutes), seed, Path(folder)
            )
            before, peak = sum(used.values()) + time.process_time() - time.thread_time(), 0
            job = thread.submit(radar_windows, run)
            while not job.done():
                wait([job], 0.005)
                for worker in me.children():
                    with suppress(psutil.NoSuchProcess):
                        used[worker.pid] = sum(worker.cpu_times()[:2])
                        peak = max(peak, worker.memory_info().rss)
            seconds = sum(used.values()) + time.process_time() - time.thread_time() - before
            size = job.result().memory_usage(deep=True).sum()
        rows[count] = {"seconds": seconds, "worker_mb": peak / 1e6, "result_mb": size / 1e6}
    get_reusable_executor().shutdown()
    return pd.DataFrame(rows).T.loc[list(counts)]


# The results


def row(name, work, ours, against, theirs, agrees=None, *, least=None, most=None, unit="s"):
    """One result. With ``most`` (0 for no target) the ratio is our cost; else it is a speed-up."""
    ratio = theirs / ours if most is None else ours / theirs
    target = f"at least {least}×" if least else f"at most {most}×" if most else ""
    met = ratio >= least if least else ratio <= most if most else None
    verdict = {None: "", True: "met", False: "missed"}[met]
    if np.isnan(theirs) or (agrees is not None and not agrees):
        verdict = "not run" if np.isnan(theirs) else "answers differ"
    return {
        **{"dataset": "synthetic", "metric": name, "value": ratio, "work": work, "ours": ours},
        **{"against": against, "theirs": theirs, "unit": unit, "target": target},
        **{"ratio": "speed-up" if most is None else "cost", "verdict": verdict},
        "answers": {None: "", True: "agree", False: "differ"}[agrees],
    }


def readable(results):
    """Results as text, for the notebook and the manual alike."""

    def figure(value, suffix):
        rounded = f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
        return "" if np.isnan(value) else rounded + suffix

    def cells(r):
        return {
            "Work": r.work,
            "aerogaze": figure(r.ours, f" {r.unit}"),
            "Against": r.against,
            "Its figure": figure(r.theirs, f" {r.unit}"),
            "Ratio": figure(r.value, "× faster" if r.ratio == "speed-up" else "× as much"),
            "Answers": r.answers,
            "Target": ": ".join(part for part in (r.target, r.verdict) if part),
        }

    words = pd.DataFrame(results).fillna(dict.fromkeys(["answers", "target", "verdict"], ""))
    return pd.DataFrame(map(cells, words.itertuples()))


def refresh_manual(results, manual):
    """Replace what stands between the manual's two marks with these results."""
    table = readable(results)
    lines = [list(table), ["---"] * table.shape[1], *table.to_numpy()]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    where = f"Measured on {results['machine'].iloc[0]}."
    block = f"<!-- benchmarks -->\n\n{where}\n\n{body}\n\n<!-- /benchmarks -->"
    marked = re.compile(r"<!-- benchmarks -->.*<!-- /benchmarks -->", re.S)
    manual.write_text(marked.sub(lambda _: block, manual.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    source = sys.argv[1] if sys.argv[1:] else project_root() / "reports/results/benchmarks.csv"
    refresh_manual(pd.read_csv(source), project_root() / "docs/performance.md")
