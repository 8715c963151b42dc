import itertools

import numpy as np
import pytest

from beliefmap.rules.networks import realise, teach


def test_the_published_cases():
    outputs = teach((2,), 0).outputs(np.array([[1, 0, -1], [1, 0, -1]]))[0]
    assert outputs == pytest.approx([1, 0, -1], abs=0.03)
    assert outputs[1] == 0


@pytest.mark.parametrize("lengths", [(1,), (2,), (3,), (1, 1), (2, 3, 1), (7, 2), (12,), (32,)])
def test_a_network_stays_near_its_fuzzy_target(lengths):
    random, count = np.random.default_rng(7), sum(lengths)
    between = random.uniform(random.uniform(-1, 1, 5000), 1, (count, 5000))
    extremes = np.array(list(itertools.product([-1, 0, 1], repeat=min(count, 6)))).T
    inputs = np.hstack([between, random.uniform(-1, 1, (count, 2000)), np.resize(extremes, (count, extremes.shape[1]))])
    conjunctions = np.split(inputs.astype(np.float32), np.cumsum(lengths)[:-1])
    target = np.max([conjunction.min(axis=0) for conjunction in conjunctions], axis=0)
    assert np.abs(realise(teach(lengths, 0), [list(part) for part in conjunctions]) - target).max() < 0.1


def test_a_seed_fixes_the_weights():
    first, again, other = (teach.__wrapped__((2, 1), seed).weights[0] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
