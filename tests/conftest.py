import os
from pathlib import Path

import pytest
from hypothesis import settings

from aerogaze.datasets.download import Unavailable

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]

# Tests change folder, so paths given from the project's root are pinned down first.
for name in ("AEROGAZE_SHARED", "AEROGAZE_MIRROR"):
    if os.environ.get(name) and "://" not in os.environ[name]:
        os.environ[name] = str((ROOT / os.environ[name]).resolve())


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("AEROGAZE_SHARED"):
        pytest.skip("AEROGAZE_SHARED does not name a folder of reference answers and exports")
    return Path(os.environ["AEROGAZE_SHARED"])


@pytest.fixture(scope="session")
def public():
    """Calls the loader of a public data set, which downloads it once."""

    def load(loader):
        try:
            return loader()
        except Unavailable as reason:
            pytest.skip(str(reason))

    return load


@pytest.fixture(scope="session")
def reports():
    if not (ROOT / "reports").is_dir():
        pytest.skip("this copy of the study has no reports/ until `make reproduce` has run")
    return ROOT / "reports"
