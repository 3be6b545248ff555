import hashlib
import socket
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from aerogaze.datasets import download, mind_wandering
from aerogaze.datasets.download import Source, Unavailable, fetch
from aerogaze.gaze import Sequences

CONTENT = b"1,2,3\n"
NAMES = ["some data/good.csv", "corrupt.csv", "missing.csv"]
SOURCE = Source("owner/repo", "abc123", dict.fromkeys(NAMES, hashlib.sha256(CONTENT).hexdigest()))


@pytest.fixture(params=["public host", "mirror URL", "mirror folder"])
def origin(request, tmp_path, monkeypatch):
    files = tmp_path / "origin" / "owner" / "repo" / "abc123"
    (files / "some data").mkdir(parents=True)
    (files / NAMES[0]).write_bytes(CONTENT)
    (files / "corrupt.csv").write_bytes(CONTENT[:-2])
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "origin")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(download, "PUBLIC_HOST", url)
        mirrors = {"public host": "", "mirror URL": url + "/", "mirror folder": "origin"}
        monkeypatch.setenv("AEROGAZE_MIRROR", mirrors[request.param])
        yield files
        server.shutdown()


def test_a_file_is_fetched_once_and_again_if_it_is_damaged(origin):
    fetch(SOURCE, NAMES[0]).write_bytes(b"damaged")
    assert fetch(SOURCE, NAMES[0]).read_bytes() == CONTENT
    (origin / NAMES[0]).unlink()
    assert fetch(SOURCE, NAMES[0]).read_bytes() == CONTENT


def test_a_corrupt_file_is_refused_and_not_kept(origin, tmp_path):
    with pytest.raises(ValueError, match=r"corrupt\.csv is corrupt"):
        fetch(SOURCE, "corrupt.csv")
    assert not any(path.is_file() for path in (tmp_path / "data").rglob("*"))


def test_a_missing_file_is_named(origin):
    with pytest.raises(Unavailable, match=r"does not have .*missing\.csv"):
        fetch(SOURCE, "missing.csv")


@pytest.fixture
def troubled(tmp_path, monkeypatch):
    """A server that gives each of `answers` in turn, as (status, headers), and then the file."""
    answers, waits = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers = answers.pop(0) if answers else (200, {})
            self.send_response(status)
            for header in ({"Content-Length": len(CONTENT)} | headers).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(CONTENT)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("AEROGAZE_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr("time.sleep", waits.append)
        yield answers, waits
        server.shutdown()


def test_a_rate_limit_and_a_servers_error_are_waited_out_aloud(troubled, capsys):
    answers, waits = troubled
    answers += [(429, {"Retry-After": 7}), (503, {}), (500, {})]
    assert fetch(SOURCE, NAMES[0]).read_bytes() == CONTENT
    assert waits == [7, 4, 8]
    said = capsys.readouterr().err
    assert "429 (Too Many Requests). Trying again in 7 s." in said
    assert "500 (Internal Server Error). Trying again in 8 s." in said


@pytest.mark.parametrize("asked", [3600, "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_rate_limit_of_hours_is_given_up_after_four_minutes(troubled, asked):
    answers, waits = troubled
    answers += [(429, {"Retry-After": asked})] * 10
    with pytest.raises(Unavailable, match="Try again later"):
        fetch(SOURCE, NAMES[0])
    assert sum(waits) == 240


@pytest.mark.parametrize(
    ("answer", "left", "message"),
    [
        ((429, {}), 5, r"429 \(Too Many Requests\).*later"),
        ((502, {}), 5, r"502 \(Bad Gateway\)"),
        ((403, {}), 9, r"403 \(Forbidden\)"),
        ((200, {"Content-Length": 99}), 9, "broke off"),
    ],
)
def test_a_failure_is_reported_with_its_true_cause(troubled, answer, left, message):
    answers, _ = troubled
    answers += [answer] * 10
    with pytest.raises(Unavailable, match=message):
        fetch(SOURCE, NAMES[0])
    assert len(answers) == left


def test_no_network_is_said_plainly(tmp_path, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("AEROGAZE_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(Unavailable, match="cannot be reached"):
            fetch(SOURCE, NAMES[0])


def test_mind_wandering_summaries_become_separate_windows():
    # The last 5 s hold 10 fixations of 200 ms. The 5 s before hold 5 of 500 ms and a 1 s blink.
    last_5 = {"NumFix": 10, "AvgFixDur": 200, "NumBlink": 0, "ClosedEyeDur": 0, "AvgPupDia": 3.0}
    last_10 = {"NumFix": 15, "AvgFixDur": 300, "NumBlink": 1, "ClosedEyeDur": 1000}
    others = dict.fromkeys(["AvgFixDisp", "AvgSacAmp", "OffStimFram"], 1)
    others |= dict.fromkeys(mind_wandering.TIME_INDEPENDENT, 7)
    others |= {"Participant": "1Y", "MW": 1, "Attention": 0, "AvgPupDia": (15 + 16) / 9}
    probes = Sequences(
        *mind_wandering.probes_from([pd.DataFrame([others | s]) for s in (last_5, last_10)])
    )
    windows = pd.DataFrame(probes.values[0], columns=probes.features)
    names = ["fixation_count", "fixation_mean", "blink_total", "pupil_mean"]
    np.testing.assert_allclose(windows[names], [[5, 0.5, 1, 4], [10, 0.2, 0, 3]], rtol=1e-6)
    assert probes.index.to_dict("records") == [
        {"person": "P01", "recording": "P01", "label": True, "trial": 1}
    ]
    assert not {"MW", "Attention"} & set(probes.features)
