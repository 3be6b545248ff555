"""How a check answers: a sentence on why you are right, or on what went wrong."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import numpy as np
from IPython.display import Markdown, display


class NotYet(AssertionError):
    """A wrong or missing answer. It stops "Run All", so a notebook that runs is solved."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through the check's own code.
        return [f"Not yet. {self}"]


def check(judge: Callable[..., str]) -> Callable[..., None]:
    """Make a check from a function that raises NotYet, or returns what the exercise showed."""

    @wraps(judge)
    def checked(*answers: Any) -> None:
        if any(answer is ... for answer in answers):
            raise NotYet("Replace each ... with your answer, and run the cell again.")
        try:
            lesson = judge(*answers)
        except NotImplementedError:
            raise NotYet("Replace `raise NotImplementedError` with your code.") from None
        display(Markdown(f"**Correct.** {lesson}"))

    return checked


def require(holds: Any, explanation: str) -> None:
    """Stop with the explanation unless the condition holds."""
    if not holds:
        raise NotYet(explanation)


def same(given: Any, wanted: Any, tolerance: float = 1e-6) -> bool:
    """Whether two numbers or arrays agree in shape and value. NaN agrees with NaN."""
    try:
        given = np.asarray(given, float)
        wanted = np.asarray(wanted, float)
    except (TypeError, ValueError):
        return False
    return given.shape == wanted.shape and np.allclose(given, wanted, 0, tolerance, equal_nan=True)


def expect(
    given: Any, wanted: Any, hint: str, *slips: tuple[Any, str], tolerance: float = 1e-6
) -> None:
    """Require a value. Each slip is a value that a known mistake gives, and its explanation."""
    require(given is not None, "Your answer is None. Does your function end with `return`?")
    if not same(given, wanted, tolerance):
        raise NotYet(next((why for slip, why in slips if same(given, slip, tolerance)), hint))


def expect_change(name: str, given: Any, before: float, after: float, hints: Mapping) -> None:
    """Require the word for what really happened to a number."""
    require(given in ("up", "down", "same"), f'{name} must be "up", "down" or "same".')
    happened = "same" if same(before, after) else "up" if after > before else "down"
    require(given == happened, f"{name}: {hints[name]}")
