"""Making a table quickly, since a file of many short trials needs several for each."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

_names = lru_cache(16)(pd.Index)


def frame_of(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """`pd.DataFrame(columns, copy=False)`, for arrays of one length, without its inferences."""
    blocks = [
        (column[None] if isinstance(column, np.ndarray) else column, np.array([place]))
        for place, column in enumerate(columns.values())
    ]
    (length,) = set(map(len, columns.values()))
    return create_dataframe_from_blocks(
        blocks, pd.RangeIndex(length), _names(tuple(columns)).view()
    )
