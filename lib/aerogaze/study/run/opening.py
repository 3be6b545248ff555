"""A notebook's first call."""

import os
from typing import TYPE_CHECKING

from aerogaze.paths import project_root
from aerogaze.progress import NOTEBOOK
from aerogaze.study.run.profiles import PROFILES
from aerogaze.study.run.stages import Run

if TYPE_CHECKING:
    from aerogaze.report import Page


def begin(
    name: str, profile: str, seed: int, output: str, computes: bool = True
) -> tuple[Run, "Page"]:
    """Start a notebook.

    Parameters
    ----------
    name
        Its figures and results are saved under this.
    profile
        "quick", "default" or "paper".
    seed
        Of the run.
    output
        The folder for its figures and results, from the project's root.
    computes
        Whether the page has numbers of its own, and so must say when they are from the quick
        profile.

    Returns
    -------
    run : Run
        For computing.
    page : Page
        For the report cells.
    """
    # Imported here, since every worker loads this module and none of them draws.
    from IPython.display import Markdown, display

    from aerogaze.report import Page, use_theme

    if profile not in PROFILES:
        raise ValueError(f"Unknown profile {profile!r}: choose from {', '.join(PROFILES)}.")
    use_theme()
    if profile == "quick" and computes:
        warning = (
            "> **Quick profile.** This is a small, short run that shows how the page works. Its "
            'numbers are not the study\'s: for those, set `PROFILE = "default"` or read `reports/`.'
        )
        display(Markdown(warning))
    # A renamed copy of a notebook must not write over the original's results.
    page = Page(os.environ.get(NOTEBOOK, name), project_root() / output)
    return Run(PROFILES[profile], seed), page
