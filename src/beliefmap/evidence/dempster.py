"""Dempster's rule on singletons and Θ, in O(K) a pixel, and the conflict between sources."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from beliefmap.compiled import Floats, kernel
from beliefmap.evidence.mass import Mass

_BLOCK = 1024  # pixels whose masses stay in the cache between passes


def combine(*masses: Mass) -> tuple[Mass, Floats]:
    """Dempster's rule: the combined mass, and the conflict κ that normalising removed.

        m(j) = [a(j) b(j) + a(j) b(Θ) + a(Θ) b(j)] / (1 − κ)        m(Θ) = a(Θ) b(Θ) / (1 − κ)

    In total conflict the rule is undefined. The result is then vacuous, with κ = 1, and `judge` leaves it
    undecided. Pixel axes broadcast.
    """
    (fused, *others), shape = _as_rows(masses)
    agreement = np.ones(fused.shape[1], fused.dtype)
    total = np.empty(_BLOCK, fused.dtype)
    for other in others:
        earlier, fused = fused, np.empty_like(fused)
        _combine_pair(earlier, other, fused, agreement, total)
    if not agreement.all():
        fused[-1, ~fused.any(axis=0)] = 1
    conflict = np.maximum(np.subtract(1, agreement, out=agreement), 0, out=agreement)
    return Mass(fused.reshape(len(fused), *shape)), conflict.reshape(shape)


def pairwise_conflict(masses: Sequence[Mass], weights: ArrayLike | None = None) -> Floats:
    """The mean conflict between two sources, Σ w_a w_b κ(a, b) / Σ w_a w_b over all pairs, in O(S K).

    Unlike the conflict of `combine`, it does not creep towards 1 as sources are added.
    """
    sources, shape = _as_rows(masses)
    shares = np.ones(len(sources)) if weights is None else np.asarray(weights, np.float64)
    if shares.shape != (len(sources),) or not (shares >= 0).all():
        raise ValueError("Give one weight, 0 or more, for each mass function.")
    pairs = sum(a * b for a, b in combinations(shares.tolist(), 2))
    pooled = np.zeros_like(sources[0])
    conflict = np.zeros(pooled.shape[1], pooled.dtype)
    if pairs > 0:
        for source, share in zip(sources, (shares / pairs**0.5).astype(pooled.dtype), strict=True):
            _add_conflict(source, share, pooled, conflict)
    return np.clip(conflict, 0, 1, out=conflict).reshape(shape)


def _as_rows(masses: Sequence[Mass]) -> tuple[list[Floats], tuple[int, ...]]:
    """The masses as contiguous (K + 1, pixels) arrays of one type, and the shape of their pixels."""
    sizes = {len(mass.values) for mass in masses}
    if len(sizes) != 1:
        raise ValueError("Give one or more mass functions, all over the same number of classes.")
    (size,) = sizes
    shape = np.broadcast_shapes(*(mass.ignorance.shape for mass in masses))
    dtype = np.result_type(*(mass.values for mass in masses))
    rows = []
    for mass in masses:
        values = mass.values
        if values.shape[1:] != shape:
            values = np.stack([np.broadcast_to(plane, shape) for plane in values])
        rows.append(np.ascontiguousarray(values, dtype).reshape(size, -1))
    return rows, shape


@kernel
def _combine_pair(a: Floats, b: Floats, out: Floats, agreement: Floats, total: Floats) -> None:
    """Total conflict leaves all masses 0, which later sources cannot undo."""
    last = len(a) - 1
    for start in range(0, len(agreement), _BLOCK):
        stop = start + _BLOCK
        a_any, b_any, out_any = a[last, start:stop], b[last, start:stop], out[last, start:stop]
        kept = agreement[start:stop]
        for i in range(len(kept)):
            out_any[i] = total[i] = a_any[i] * b_any[i]
        for k in range(last):
            a_one, b_one, out_one = a[k, start:stop], b[k, start:stop], out[k, start:stop]
            for i in range(len(kept)):
                out_one[i] = a_one[i] * (b_one[i] + b_any[i]) + a_any[i] * b_one[i]
                total[i] += out_one[i]
        for i in range(len(kept)):
            kept[i] *= total[i]
            if total[i] == 0:
                total[i] = 1
        for k in range(last + 1):
            out_one = out[k, start:stop]
            for i in range(len(kept)):
                out_one[i] /= total[i]


@kernel
def _add_conflict(source: Floats, weight: float, pooled: Floats, conflict: Floats) -> None:
    """Add a source's conflict with all earlier ones, then pool it with them.

    `pooled` holds their weighted mass on each class, and in its last row that on all single classes.
    """
    last = len(source) - 1
    for k in range(last):
        for i in range(len(conflict)):
            conflict[i] += weight * source[k, i] * (pooled[last, i] - pooled[k, i])
            pooled[k, i] += weight * source[k, i]
    for i in range(len(conflict)):
        pooled[last, i] += weight - weight * source[last, i]
