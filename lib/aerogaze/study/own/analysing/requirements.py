"""What several analyses need of a study."""

import pandas as pd

from aerogaze.study.own.loading.measured import Measured

FEWEST_PEOPLE = 4  # below this a score is mostly noise. It is no promise of a narrow interval


class Skip(Exception):
    """An analysis that this study cannot support. The message says why."""


def scanned(data: Measured) -> pd.DataFrame:
    """The dwells, provided that gaze moves between areas."""
    if data.dwells.empty:
        raise Skip("no gaze dwells on an area; the study file or its files must give some")
    if data.dwells["area"].nunique() < 2:
        raise Skip("gaze dwells on fewer than two areas; check [areas] and the screen")
    return data.dwells


def require_names(data: Measured) -> None:
    """Until then, one person's files could count as several people, or be tested on themselves."""
    if data.unnamed:
        raise Skip(f"people cannot be counted or held out until {min(data.unnamed)} has a person")


def require_people(data: Measured, labelled: pd.DataFrame, what: str) -> None:
    """Enough people have `what` for some to be held out."""
    require_names(data)
    people = labelled["person"].nunique()
    if people < FEWEST_PEOPLE:
        raise Skip(f"too few people: {people} have {what}, and a comparison needs {FEWEST_PEOPLE}")
