"""The compiled recursions of the explicit-duration HSMM: arrays in, arrays out.

With T steps, N states and durations up to D, each takes O(T N (D + N)) time and O(T N) memory.
Step t has the log-likelihoods ``log_b[rows[t]]``, so a repeated observation is stored once.
``log_p[j, d]`` is the log probability that state j lasts d + 1 steps. The last segment is censored.
Plain loops stand in for array assignments, which take numba seconds each to compile.
"""

import numpy as np
from numpy import ndarray as Array

from aerogaze.compiled import kernel

# The scaled pass lifts every factor to FLOOR, so nothing underflows and no denormal slows it.
# That can only add probability, and the pass measures how much: past LEAK, `log_space` runs.
FLOOR = 1e-100
LEAK = 1e-12
LANES = 32  # duration vectors are padded to whole SIMD iterations: a scalar remainder costs more
LINE = 8  # floats in a cache line


@kernel
def _aligned(n: int, width: int, fill: float) -> Array:
    """An [n, width] table that starts on a cache line, which saves a sixth of the E-step."""
    spare = np.full(n * width + LINE, fill)
    skip = LINE - np.int64(spare.ctypes.data) // spare.itemsize % LINE
    return spare[skip : skip + n * width].reshape(n, width)


@kernel
def padded(table: Array, fill: float) -> Array:
    """A copy of a table of durations, widened to whole vectors."""
    n, longest = table.shape
    out = _aligned(n, longest if longest < LINE else -(-longest // LANES) * LANES, fill)
    for j in range(n):
        for d in range(longest):
            out[j, d] = table[j, d]
    return out


# Reordering sums lets them vectorise. The other fast-math flags would assume away inf and NaN.
@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _scaled_forward(
    start: Array, a: Array, p: Array, b: Array, rows: Array, floor: float, work: Array,
    leave: Array, filtered: Array,
) -> float:  # fmt: skip
    """The log-likelihood, by a forward pass in which no factor is below ``floor``.

    Given the past, it fills in the chance that a segment starts at t (``work``, whose last column
    is the step's scale), that one ends at t (``leave``), and of each state (``filtered``, which
    holds the last step alone if it has one row).
    """
    steps = len(rows)
    n, width = p.shape
    remaining = _aligned(n, width + LINE, 0.0)  # by the steps that the current segment has left
    weight = np.zeros(n)
    log_likelihood = 0.0
    product = 1.0
    for t in range(steps):
        row = rows[t]
        scale = 0.0
        now = min(t, len(filtered) - 1)
        for j in range(n):
            entering = floor + (start[j] if t == 0 else 0.0)
            for i in range(n if t else 0):
                entering += leave[t - 1, i] * a[i, j]
            work[t, j], carried, total = entering, weight[j], 0.0
            for d in range(width):
                mass = remaining[j, d + 1] * carried + entering * p[j, d]
                remaining[j, d] = mass
                total += mass
            filtered[now, j] = total
            scale += total * b[row, j]
        work[t, n] = inverse = 1.0 / scale
        for j in range(n):
            weight[j] = b[row, j] * inverse
            leave[t, j] = remaining[j, 0] * weight[j]
            filtered[now, j] *= weight[j]
        product *= scale
        if product < FLOOR:
            log_likelihood = log_likelihood + np.log(product)
            product = 1.0
    return log_likelihood + np.log(product)


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _scaled_pass(
    start: Array, a: Array, p: Array, b: Array, rows: Array, work: Array, posterior: Array
) -> tuple[float, float, Array, Array]:
    """Forward-backward in scaled probabilities; fills ``posterior``.

    Returns the log-likelihood, the posterior mass that rests on a floor, and the expected counts
    of transitions (still to be multiplied by ``a``) and durations.
    """
    steps = len(rows)
    n, width = p.shape
    enter = work
    leave = posterior
    last = np.zeros((1, n))
    log_likelihood = _scaled_forward(start, a, p, b, rows, FLOOR, work, leave, last)
    occupied = last[0]

    # Durations run backwards here, so that this pass shifts its vector the same way.
    reverse = _aligned(n, width, 0.0)
    future = _aligned(n, width + LINE, 1.0)
    moves = np.zeros((n, n))
    lengths = _aligned(n, width, 0.0)
    ahead = np.zeros(n)
    for j in range(n):
        for d in range(width):
            reverse[j, d] = p[j, width - 1 - d]
    leak = 0.0
    for t in range(steps - 1, -1, -1):
        row = rows[t]
        for j in range(n if t < steps - 1 else 0):
            after = 0.0
            for k in range(n):
                after += a[j, k] * ahead[k]
                moves[j, k] += leave[t, j] * ahead[k]
            future[j, width] = after
            occupied[j] += leave[t, j] * after - enter[t + 1, j] * ahead[j]
        for j in range(n):
            entering, carried, total = enter[t, j], b[row, j] * work[t, n], 0.0
            for d in range(width):
                mass = future[j, d + 1] * carried + FLOOR * FLOOR
                future[j, d] = mass
                total += mass * reverse[j, d]
                lengths[j, d] += mass * entering
            ahead[j] = total
            floored = b[row, j] == FLOOR
            leak = max(leak, FLOOR * total, occupied[j] if floored else 0.0)
            posterior[t, j] = 0.0 if floored else min(max(occupied[j], 0.0), 1.0)
    counts = np.zeros((n, width))
    for j in range(n):
        for d in range(width):
            count = lengths[j, width - 1 - d] * p[j, d]
            if p[j, d] > FLOOR and count < np.inf:
                counts[j, d] = count
            else:
                leak += count
    return log_likelihood, leak, moves, counts


@kernel
def _ending_at(
    t: int, j: int, enter: Array, log_p: Array, log_b: Array, rows: Array, out: Array
) -> Array:
    """Log weight, by its length, of each segment of state j whose last seen step is t."""
    seen = 0.0
    count = min(t + 1, log_p.shape[1])
    for d in range(count):
        seen += log_b[rows[t - d], j]
        out[d] = enter[t - d, j] + log_p[j, d] + seen
    return out[:count]


@kernel
def log_survival(log_p: Array) -> Array:
    """Log P(duration >= d + 1), in the layout of ``log_p``."""
    out = log_p.copy()
    for j in range(len(out)):
        for d in range(out.shape[1] - 2, -1, -1):
            out[j, d] = np.logaddexp(out[j, d], out[j, d + 1])
    return out


@kernel
def relative(log_b: Array, floor: float) -> tuple[Array, Array]:
    """Each likelihood over its row's largest, lifted to `floor`; and the log of that largest."""
    b = np.empty(log_b.shape)
    shift = np.full(len(log_b), -np.inf)
    for row in range(len(log_b)):
        for j in range(log_b.shape[1]):
            shift[row] = max(shift[row], log_b[row, j])
        for j in range(log_b.shape[1]):
            below = log_b[row, j] - shift[row]  # NaN if no state can emit this
            b[row, j] = max(np.exp(below), floor) if below > -300.0 else floor
    return b, shift


def scaled_filter(start: Array, a: Array, log_p: Array, log_b: Array, rows: Array) -> Array | None:
    """P(state | the past) [T, N], or None if it needs logarithms.

    That shows when a higher floor changes the answer.
    """
    b, _ = relative(log_b, FLOOR)
    n = len(start)
    found = []
    work = np.empty((len(rows), n + 1))
    leave = np.empty((len(rows), n))
    for floor in (FLOOR, 1e6 * FLOOR):
        p = padded(np.maximum(np.exp(log_p), floor), floor)
        filtered = np.empty(leave.shape)
        _scaled_forward(start, a, p, np.maximum(b, floor), rows, floor, work, leave, filtered)
        found.append((filtered, work[:, n].copy()))
    (filtered, scales), (others, their_scales) = found
    others -= filtered
    change = max(others.max(), -others.min(), np.abs(their_scales / scales - 1).max())
    return filtered if change < LEAK else None


@kernel(nogil=True)
def _scaled_passes(
    start: Array, a: Array, p: Array, log_b: Array, rows: Array, bounds: Array, work: Array,
    posterior: Array,
) -> tuple[Array, Array, Array, Array, Array]:  # fmt: skip
    """`scaled_counts`, in work arrays that it is given."""
    n = len(p)
    b, shift = relative(log_b, FLOOR)
    totals = np.full(len(bounds) - 1, np.nan)
    first = np.zeros(n)
    seen = np.zeros(log_b.shape)
    moves = np.zeros((n, n))
    lengths = np.zeros(p.shape)
    for i in range(len(totals)):
        part = rows[bounds[i] : bounds[i + 1]]
        total, leak, moved, lasted = _scaled_pass(start, a, p, b, part, work, posterior)
        if not leak < LEAK:
            continue
        for t in range(len(part)):
            total += shift[part[t]]
            for j in range(n):
                seen[part[t], j] += posterior[t, j]
        totals[i] = total
        for j in range(n):
            first[j] += posterior[0, j]
            for k in range(n):
                moves[j, k] += moved[j, k] * a[j, k]
            for d in range(p.shape[1]):
                lengths[j, d] += lasted[j, d]
    return totals, first, moves, lengths, seen


def scaled_counts(
    start: Array, a: Array, log_p: Array, log_b: Array, rows: Array, bounds: Array
) -> tuple[Array, Array, Array, Array, Array]:
    """The E-step of the sequences that the scaled pass can do. The others' totals are NaN."""
    n, longest = log_p.shape
    p = padded(np.maximum(np.exp(log_p), FLOOR), FLOOR)
    # NumPy asks for huge pages and numba does not, which matters for long sequences.
    work_arrays = (np.empty((np.diff(bounds).max(), width)) for width in (n + 1, n))
    totals, first, moves, lengths, seen = _scaled_passes(
        start, a, p, log_b, rows, bounds, *work_arrays
    )
    return totals, first, moves, lengths[:, :longest], seen


@kernel
def viterbi(start: Array, a: Array, log_p: Array, log_b: Array, rows: Array) -> tuple[float, Array]:
    """The most probable path and its log probability, which is -inf for impossible data."""
    steps = len(rows)
    n = len(start)
    log_a = np.log(a)
    lasting = padded(log_p, -np.inf)
    width = lasting.shape[1]
    remaining = _aligned(n, width + LINE, -np.inf)
    enter = np.empty((steps, n))
    came_from = np.zeros((steps, n), np.int16)
    for t in range(steps):
        for j in range(n):
            best = -np.inf if t else np.log(start[j])
            source = 0
            for i in range(n):
                if remaining[i, 0] + log_a[i, j] > best:
                    best, source = remaining[i, 0] + log_a[i, j], i
            enter[t, j], came_from[t, j] = best, source
        for j in range(n):
            entering, seen = enter[t, j], log_b[rows[t], j]
            for d in range(width):
                old, new = remaining[j, d + 1], entering + lasting[j, d]
                remaining[j, d] = (old if old > new else new) + seen

    # The lengths on the best path are found again on the way back, which saves storing them all.
    t = steps - 1
    weights = log_survival(log_p)
    terms = np.empty(width)
    last = np.array([_ending_at(t, j, enter, weights, log_b, rows, terms).max() for j in range(n)])
    path = np.zeros(steps, np.int64)
    state = int(last.argmax())
    while t >= 0 and last.max() > -np.inf:
        first = t - int(_ending_at(t, state, enter, weights, log_b, rows, terms).argmax())
        path[first : t + 1] = state
        t, state, weights = first - 1, came_from[first, state], log_p
    return last.max(), path


@kernel
def draw_states(start: Array, a: Array, p: Array, uniform: Array) -> Array:
    """One state for each row of ``uniform`` [T, 2], from cumulative tables that end in 1."""
    path = np.empty(len(uniform), np.int64)
    t = 0
    chances = start
    while t < len(path):
        state = np.searchsorted(chances, uniform[t, 0], side="right")
        length = 1 + np.searchsorted(p[state], uniform[t, 1], side="right")
        path[t : t + length] = state
        t = t + int(length)
        chances = a[state]
    return path


@kernel
def draw_rows(limits: Array, rows: Array, uniform: Array) -> Array:
    """One draw from each of these rows of a cumulative table."""
    drawn = np.empty(len(rows), np.int64)
    for t in range(len(rows)):
        drawn[t] = np.searchsorted(limits[rows[t]], uniform[t], side="right")
    return drawn
