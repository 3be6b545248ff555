"""Checks for 3_patterns."""

from collections.abc import Callable
from itertools import product

import pandas as pd

from aerogaze.mining import count_support, mine

from .feedback import check, expect, expect_change, require


@check
def support(events: pd.DataFrame, any_gap: int, gap_of_two: int, gap_of_one: int) -> str:
    def count(max_gap: int | None) -> int:
        return count_support(events, [(("B",), ("D",))], max_gap=max_gap)[0]

    once = "support counts scans. A scan that holds the pattern twice still counts once."
    require(not isinstance(any_gap, int) or any_gap <= events["sequence"].nunique(), once)
    expect(
        any_gap,
        count(None),
        "any_gap: go through the scans one by one. Is there a D anywhere after a B?",
        (events["sequence"].nunique(), "any_gap: order matters. One scan has its D before its B."),
        (count(1), "any_gap: with no limit, other fixations may come between B and D."),
    )
    expect(
        gap_of_two,
        count(2),
        "gap_of_two: a gap is a difference of times, so 2 allows one fixation in between.",
        (count(3), "gap_of_two: two fixations in between make a gap of 3, not 2."),
    )
    expect(gap_of_one, count(1), "gap_of_one: the D must come straight after a B.")
    return "Support is a number of sequences, and it means little until you know the gap."


@check
def pattern_counts(events: pd.DataFrame, higher_support: str, wider_gap: str, doubled: str) -> str:
    def count(table: pd.DataFrame, min_support: float = 0.3, max_gap: int = 1) -> int:
        return len(mine(table, min_support, max_gap=max_gap))

    twice = pd.concat([events, events.assign(sequence=-1 - events["sequence"])])
    hints = {
        "higher_support": "can a pattern be in 60% of the scans without being in 30% of them?",
        "wider_gap": "a match with a gap of 1 is still a match when 2 is allowed. Are there more?",
        "doubled": "0.3 is a share. What happens to a pattern's share when every scan is copied?",
    }
    usual = count(events)
    after = [count(events, 0.6), count(events, max_gap=2), count(twice)]
    for name, given, found in zip(hints, (higher_support, wider_gap, doubled), after, strict=True):
        expect_change(name, given, usual, found, hints)
    return (
        f"The {usual} patterns become {after[0]}, {after[1]} and {after[2]}. These scans are "
        "random, so every one of those patterns is an accident: frequent does not mean meaningful."
    )


@check
def contains(function: Callable) -> str:
    telling = [
        ("BD", "BD", 1, "A gap of exactly max_gap is allowed."),
        ("DB", "BD", 2, "The fixations must come in the pattern's order."),
        ("BCD", "BD", 2, "Other fixations may come in between, as far as max_gap allows."),
        ("BCD", "BD", 1, "The gap is the difference of the positions, which is 2 here."),
        ("BC", "BB", 2, "One fixation cannot stand for two steps of the pattern."),
        ("CCCBD", "BD", 1, "A pattern may start anywhere: the gap binds only between its steps."),
        ("BCCBD", "BD", 1, "The first B leads nowhere, but a later one does. Try each of them."),
        ("BCDCE", "BDE", 2, "The limit is on each gap, and not on the whole span."),
        ("BCCDE", "BDE", 2, "The limit is on each gap: a short one cannot pay for a long one."),
        ("BDCCE", "BDE", 2, "The limit is on each gap, the last one too."),
        ("BDCDCE", "BDE", 3, "The first D is too far from the E, but the second is not."),
        ("BDCB", "BD", 1, "The last B leads nowhere, but an earlier one does."),
        ("CB", "B", 1, "A pattern of one step has no gap: it needs only to be there."),
        ("CD", "B", 1, "A pattern of one step must still be in the scan."),
        ("BCDE", "BCDE", 1, "A pattern may have any number of steps."),
        ("BCDE", "BCDB", 1, "A pattern may have any number of steps, and each must match."),
        ("BCCCCD", "BD", 5, "max_gap may be any number."),
    ]
    require(function("BD", "BD", 1) is not None, "Does your function end with `return`?")
    scans = map("".join, product("BCD", repeat=4))
    patterns = map("".join, product("BCD", repeat=3))
    cases = [(scan, pattern, gap, "") for scan, pattern, gap in product(scans, patterns, (1, 2))]
    for scan, pattern, gap, why in [*telling, *cases[::17]]:
        events = pd.DataFrame({"sequence": 0, "time": range(len(scan)), "item": list(scan)})
        wanted = bool(count_support(events, [tuple(zip(pattern))], max_gap=gap)[0])
        given = bool(function(scan, pattern, gap))  # a regular expression's match will do
        expect(given, wanted, f"contains({scan!r}, {pattern!r}, {gap}) should be {wanted}. {why}")
    return (
        "With a gap limit, the earliest match is not always the one that goes on. cSPADE therefore "
        "keeps every place at which a pattern can end, and extends them all at once."
    )
