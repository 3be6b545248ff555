"""One call from a recording to its events, with steps of one's own."""

from dataclasses import replace

import pandas as pd
import pytest

from aerogaze import gaze
from aerogaze.datasets import cockpit
from aerogaze.study import scanning
from aerogaze.study.radar import radar_windows
from aerogaze.study.run import PROFILES, Run


def test_a_detector_of_ones_own_reaches_both_experiments(tmp_path):
    def blind_to_blinks_and_the_left(samples):
        events = gaze.detect_events(samples)
        return events[(events["kind"] != "blink") & ~(events["x"] < -3)].reset_index(drop=True)

    small = replace(PROFILES["quick"], controllers=1, minutes=2, pilots=1, circuits=1)
    usual = Run(small, seed=0, cache=tmp_path)
    own = replace(usual, steps={"detect": blind_to_blinks_and_the_left})
    assert radar_windows(usual)["blink_count"].any()
    assert not radar_windows(own)["blink_count"].any()
    assert "B" in set(scanning.observe_cohort(usual).dwells["area"])
    assert "B" not in set(scanning.observe_cohort(own).dwells["area"])


def test_mistakes_are_named():
    recording, _ = cockpit.record_flight(0, 1, 0, cockpit.Perception())
    with pytest.raises(ValueError, match=r"lacks .*amplitude"):
        gaze.measure(recording, detect=lambda samples: pd.DataFrame({"kind": []}))
    with pytest.raises(ValueError, match="need areas"):
        gaze.measure(recording).dwells()
