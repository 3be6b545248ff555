"""The compiled joins of cSPADE, on vertical bitmaps with one bit for each event.

Each sequence starts on a fresh 64-bit word. A pattern's bitmap marks the events at which one of
its embeddings ends. Its *reach* marks the events at which a further element could follow, so a
temporal join is one AND of the reach with an item's bitmap.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray as Array

from aerogaze.compiled import kernel

ONE = np.uint64(1)
ALL = ~np.uint64(0)
MAX_HOP = 32  # beyond this, visiting each set bit is quicker than shifting whole bitmaps


class Index(NamedTuple):
    """An event table as bitmaps. Events are addressed by the position of their bit."""

    items: Array  # [items, words]
    words: Array  # sequence s owns words[s]:words[s + 1]
    classes: Array  # class c owns the sequences classes[c]:classes[c + 1]
    gap_start: Array  # the element after event e may lie in gap_start[e]:gap_stop[e]
    gap_stop: Array
    window_stop: Array  # a pattern that starts at e must end before window_stop[e]
    hops: Array  # [k, words]: events whose gaps allow the event k + 1 later; empty for long gaps
    has_min_gap: bool
    has_max_gap: bool
    has_window: bool


@kernel
def positions(sequence: Array, time: Array, n_sequences: int) -> tuple[Array, Array]:
    """Each sorted row's bit, and the first word of each sequence."""
    bit = np.empty(len(time), np.int64)
    words = np.zeros(n_sequences + 1, np.int64)
    at = 0
    for row in range(len(time)):
        if row == 0 or sequence[row] != sequence[row - 1]:
            at = 64 * words[sequence[row]]
        elif time[row] != time[row - 1]:
            at += 1
        bit[row], words[sequence[row] + 1] = at, at // 64 + 1
    return bit, words


@kernel
def bitmaps(bit: Array, item: Array, n_items: int, n_words: int) -> Array:
    """One bitmap for each item; rows whose item is negative are left out."""
    out = np.zeros((n_items, n_words), np.uint64)
    for row in range(len(bit)):
        if item[row] >= 0:
            out[item[row], bit[row] >> 6] |= ONE << np.uint64(bit[row] & 63)
    return out


@kernel
def first_beyond(sequence: Array, time: Array, bit: Array, span: float) -> Array:
    """For each event, the bit of the first one in its sequence that is over ``span`` later."""
    out = np.zeros((bit[-1] // 64 + 1) * 64, np.int32)
    ahead = 0
    for row in range(len(time)):
        ahead = max(ahead, row + 1)
        while ahead < len(time) and sequence[ahead] == sequence[row]:
            if time[ahead] - time[row] > span:
                break
            ahead += 1
        out[bit[row]] = bit[ahead - 1] + 1
    return out


@kernel
def hops(gap_start: Array, gap_stop: Array) -> Array:
    """Gaps as bitmaps, one for each distance in events, unless one spans more than MAX_HOP."""
    longest = 0
    for event in range(len(gap_stop)):
        longest = max(longest, gap_stop[event] - event - 1)
    if longest > MAX_HOP:
        return np.zeros((0, 0), np.uint64)
    out = np.zeros((longest, len(gap_stop) // 64), np.uint64)
    for event in range(len(gap_stop)):
        for later in range(gap_start[event], gap_stop[event]):
            out[later - event - 1, event >> 6] |= ONE << np.uint64(event & 63)
    return out


@kernel
def _reach(index: Index, ends: Array, deadline: Array, out: Array, next_deadline: Array) -> None:
    """Fill ``out`` with the events that may follow an embedding that ends in ``ends``.

    Under a window, ``deadline[e]`` is where the window of the latest-starting embedding that ends
    at e closes. It never falls as e rises, so a later end can always overwrite an earlier one.
    """
    words, gap_start, gap_stop = index.words, index.gap_start, index.gap_stop
    only_first = not (index.has_max_gap or index.has_window)  # the earliest end reaches the most
    if only_first and not index.has_min_gap and len(out) == len(words) - 1:
        for w in range(len(out)):
            out[w] = ends[w] ^ (~ends[w] + ONE)  # every bit above the lowest
        return
    out[:] = 0
    if len(index.hops):
        for k, hop in enumerate(index.hops):
            shift = np.uint64(k + 1)
            carry = np.uint64(63 - k)
            out[0] |= (ends[0] & hop[0]) << shift
            for w in range(len(out) - 1):
                out[w + 1] |= (ends[w + 1] & hop[w + 1]) << shift | (ends[w] & hop[w]) >> carry
        return
    windowed = index.has_window
    for s in range(len(words) - 1):
        done = 0
        for w in range(words[s], words[s + 1]):
            bits = ends[w]
            reached = np.uint64(0)
            base = 64 * w
            while bits:
                event = np.uint64(base) + trailing_zeros(bits)  # type: ignore[call-arg]
                bits = np.uint64(0) if only_first else bits & (bits - ONE)
                low, high = gap_start[event], gap_stop[event]
                high = min(high, deadline[event]) if windowed else high
                if len(next_deadline):
                    following = np.uint64(base) + trailing_zeros(bits)  # type: ignore[call-arg]
                    stop = min(high, gap_start[following]) if bits else high
                    for later in range(low, stop):
                        next_deadline[np.uint64(later)] = deadline[event]
                if low < base + 64 and high <= base + 64:  # the usual case, which needs no loop
                    reached |= (ALL << np.uint64(low - base)) & (ALL >> np.uint64(base + 64 - high))
                    continue
                low = max(low, done)
                done = max(high, done)
                while low < high:
                    count = min(high - low, 64 - (low & 63))
                    out[low >> 6] |= (ALL >> np.uint64(64 - count)) << np.uint64(low & 63)
                    low += count
            out[w] |= reached
            if only_first and ends[w]:
                break


@kernel
def _support(words: Array, first: int, last: int, left: Array, right: Array) -> int:
    """How many of the sequences first:last have a bit set in both bitmaps."""
    count = 0
    if len(left) == len(words) - 1:  # one word each: this loop vectorises
        left, right = left[first:last], right[first:last]
        for w in range(len(left)):
            count += (left[w] & right[w]) != 0
        return count
    for s in range(first, last):
        for w in range(words[s], words[s + 1]):
            if left[w] & right[w]:
                count += 1
                break
    return count


@kernel
def _descend(
    index: Index, levels: list[tuple[Array, Array, Array]], depth: int, item: int, joins: bool,
    deadline: Array, goes_on: bool,
) -> None:  # fmt: skip
    """Add ``item`` to the pattern at ``depth - 1``, in its last element if it ``joins`` that.

    A level holds a pattern's ends, its reach, and the deadlines within that reach, which only
    a search that ``goes_on`` past the next element needs.
    """
    if depth == len(levels):
        ends, reach, deadlines = levels[0]
        levels.append((np.empty_like(ends), np.empty_like(reach), np.empty_like(deadlines)))
    ends, reach, deadlines = levels[depth]
    np.bitwise_and(levels[depth - 1][0] if joins else levels[depth - 1][1], index.items[item], ends)
    _reach(index, ends, deadline, reach, deadlines if goes_on else deadlines[:0])


@kernel
def _root(index: Index) -> list[tuple[Array, Array, Array]]:
    everywhere = np.full(index.items.shape[1], ALL)
    return [(everywhere, everywhere, index.window_stop)]


@kernel
def search(
    index: Index, needed: Array, max_length: int, max_width: int, stop_when_pure: bool, limit: int,
    deepest: int,
) -> tuple[Array, Array, bool]:  # fmt: skip
    """Grow frequent prefixes depth first, and stop after finding more than ``limit``.

    Returns a row (parent, item, joins) for each pattern, and its support by class. Parents count
    from 1, and 0 is the empty pattern. It also stops, and says so, at a pattern of over ``deepest``
    items.
    """
    items, words, classes = index.items, index.words, index.classes
    n_items = len(items)
    levels = _root(index)
    counts = np.zeros(len(needed), np.int64)
    found, supports = [(0, 0, 0)], [0]  # row 0 is the empty pattern
    # Under a maximum gap only contiguous parts of a frequent pattern are sure to be frequent. So,
    # as in cSPADE, candidates come from the frequent pairs, once an item's pairs are known.
    may_follow = np.ones((n_items, 2, n_items), np.bool_)
    pending = [(0, 0, 0, 0, 0)]  # row, depth, length, width, the level that holds its deadlines
    too_deep = False
    while pending and len(found) <= limit + 1 and not too_deep:
        row, depth, length, width, source = pending.pop()
        last = found[row][1]
        if depth:
            goes_on = length + 1 < max_length
            _descend(index, levels, depth, last, found[row][2] == 1, levels[source][2], goes_on)
        for joins in (0, 1):  # an item starts a new element, or joins the last one
            if not (0 < width < max_width if joins else length < max_length):
                continue
            first_item = last + 1 if joins else 0
            base = levels[depth][0] if joins else levels[depth][1]
            for item in range(first_item, n_items):
                if not may_follow[last, joins, item]:
                    continue
                frequent, present = False, 0
                for c in range(len(needed)):
                    counts[c] = _support(words, classes[c], classes[c + 1], base, items[item])
                    frequent |= counts[c] >= needed[c]
                    present += counts[c] > 0
                if depth == 1:
                    may_follow[last, joins, item] = frequent
                if not frequent:
                    continue
                too_deep |= depth >= deepest
                found.append((row, item, joins))
                supports.extend(counts)
                size = (length, width + 1) if joins else (length + 1, 1)
                has_room = size[0] < max_length or size[1] < max_width
                if has_room and not (stop_when_pure and present == 1):
                    origin = source if joins else depth
                    pending.append((len(found) - 1, depth + 1, size[0], size[1], origin))
    return np.array(found)[1:], np.array(supports)[1:].reshape(-1, len(needed)), too_deep


@kernel
def total_size(found: Array) -> int:
    """The items in all the patterns of a search together."""
    sizes = np.zeros(len(found) + 1, np.int64)
    for row in range(len(found)):
        sizes[row + 1] = sizes[found[row, 0]] + 1
    return sizes.sum()


@kernel
def count(index: Index, walk: Array) -> Array:
    """The support after each of ``walk``, rows (depth, item, joins) of a depth-first walk."""
    levels = _root(index)
    words = index.words
    out = np.empty(len(walk), np.int64)
    sources = np.zeros(len(walk) + 1, np.int64)
    for row in range(len(walk)):
        depth, item, joins = walk[row]
        base = levels[depth - 1][0] if joins else levels[depth - 1][1]
        out[row] = _support(words, 0, len(words) - 1, base, index.items[item])
        if row + 1 < len(walk) and walk[row + 1, 0] > depth:
            sources[depth] = sources[depth - 1] if joins else depth - 1
            _descend(index, levels, depth, item, joins == 1, levels[sources[depth]][2], True)
    return out
