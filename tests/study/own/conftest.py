import pytest

from aerogaze.study.run import PROFILES, Run


@pytest.fixture
def run(tmp_path):
    return Run(PROFILES["quick"], 0, tmp_path / "cache")
