"""The progress bar of a slow step."""

import os
import sys
from collections.abc import Iterable

from tqdm import tqdm

NOTEBOOK = "AEROGAZE_NOTEBOOK"  # the name of the file that `make reproduce` is executing


def progress(items: Iterable, label: str, total: int | None = None) -> tqdm:
    """Show a bar once the items have taken a few seconds, and clear it when they end."""
    # JupyterLab paints stderr pink, and the paint stays when the bar is cleared.
    interactive = "ipykernel" in sys.modules and NOTEBOOK not in os.environ
    return tqdm(items, label, total, leave=False, delay=3, file=sys.stdout if interactive else None)
