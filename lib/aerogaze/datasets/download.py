"""Public files, pinned by commit and SHA-256, and fetched once into data/raw/."""

import os
import shutil
import sys
import time
import warnings
from dataclasses import dataclass
from http import HTTPStatus
from http.client import responses
from pathlib import Path
from urllib.parse import quote

import requests
from urllib3 import BaseHTTPResponse, Retry

from aerogaze.paths import project_root
from aerogaze.progress import progress

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")  # for a widget that is never shown
    import pooch

PUBLIC_HOST = "https://raw.githubusercontent.com"
TIMEOUT_S = 10
RETRIES, BACKOFF_S = 4, 2.0  # half a minute in all, unless the server asks for longer
LONGEST_WAIT_S = 60  # a server may ask for hours
PASSING = (408, 429, 500, 502, 503, 504)  # a rate limit or a server's trouble: worth another try


class Unavailable(OSError):
    """A file is not on this machine and could not be fetched."""


@dataclass(frozen=True)
class Source:
    """A GitHub repository at one commit, and the SHA-256 of each file that is used, by path."""

    repo: str
    commit: str
    files: dict[str, str]


def fetch(source: Source, path: str) -> Path:
    """A verified local copy, from GitHub or from the folder or URL in AEROGAZE_MIRROR.

    Raises Unavailable if there is no copy to be had, and ValueError if the copy is corrupt.
    """
    origin = os.environ.get("AEROGAZE_MIRROR") or PUBLIC_HOST
    relative = f"{source.repo}/{source.commit}/{path}"
    root = project_root()
    if origin.startswith(("http://", "https://")):
        address = f"{origin.rstrip('/')}/{quote(relative)}"
        downloader = _download
    else:
        address = str(root / Path(origin).expanduser() / relative)
        downloader = _copy
    target = root / "data" / "raw" / source.repo / path
    pooch.get_logger().setLevel("WARNING")
    try:
        checksum = f"sha256:{source.files[path]}"
        pooch.retrieve(address, checksum, target.name, target.parent, downloader=downloader)
    except FileNotFoundError as error:
        raise Unavailable(f"{origin} does not have {relative}") from error
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", 0)
        cause = f"{_answer(status)} for {relative}"
        if status in PASSING:
            cause += ". Try again later: the files fetched so far are kept"
        raise Unavailable(f"{origin} {cause}") from error
    except requests.RequestException as error:
        cause = type(error).__name__
        raise Unavailable(f"{origin} cannot be reached, or broke off ({cause})") from error
    except ValueError as error:
        raise ValueError(f"{address} is corrupt: its SHA-256 is not the pinned one.") from error
    return target


def fetch_all(source: Source) -> list[Path]:
    """`fetch` for each of the source's files in turn, with a progress bar if that takes a while."""
    return [fetch(source, path) for path in progress(source.files, f"Fetching {source.repo}")]


class _Retry(Retry):
    """urllib3's own waits in silence, for as long as the server's Retry-After says."""

    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        asked = self.get_retry_after(response) if response else None
        seconds = min(asked or self.get_backoff_time(), LONGEST_WAIT_S)
        cause = _answer(response.status) if response else "broke off"
        # The newline ends any progress bar, which would hide the message.
        print(f"\nThe data's server {cause}. Trying again in {seconds:.0f} s.", file=sys.stderr)
        time.sleep(seconds)


def _answer(status: int) -> str:
    return f"answered {status} ({responses.get(status, 'unknown')})"


def _download(address: str, target: str, _: object) -> None:
    retry = _Retry(
        RETRIES,
        connect=0,  # with no network, give up at once
        status_forcelist=PASSING,
        backoff_factor=BACKOFF_S,
        raise_on_status=False,
    )
    with requests.Session() as session:
        session.mount(address, requests.adapters.HTTPAdapter(max_retries=retry))
        response = session.get(address, timeout=TIMEOUT_S)
    if response.status_code == HTTPStatus.NOT_FOUND:
        raise FileNotFoundError(address)
    response.raise_for_status()
    Path(target).write_bytes(response.content)


def _copy(address: str, target: str, _: object) -> None:
    shutil.copyfile(address, target)
