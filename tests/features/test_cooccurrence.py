import mahotas
import numpy as np
import pytest

from beliefmap.features.cooccurrence import HARALICK, grey_levels, haralick, patch_haralick

MAHOTAS = [
    *("asm", "contrast", "correlation", "variance", "idm", "sum_average", "sum_variance", "sum_entropy"),
    *("entropy", "difference_variance", "difference_entropy"),
]


def reference(grey, levels):
    """mahotas's features, from its own matrices less the pairs with a missing pixel."""
    shifted = (grey + 1).astype(np.int32)
    matrices = [np.zeros((levels + 1, levels + 1), np.int32) for _ in range(4)]
    for direction, matrix in enumerate(matrices):
        mahotas.features.texture.cooccurence(shifted, direction, matrix, symmetric=True)
    matrices = [matrix[1:, 1:].copy() for matrix in matrices]
    if not all(matrix.any() for matrix in matrices):
        return np.full(len(MAHOTAS), np.nan)
    features = mahotas.features.texture.haralick_features(matrices, use_x_minus_y_variance=True)
    return features.mean(axis=0)[: len(MAHOTAS)]


@pytest.mark.parametrize(("levels", "window", "gaps"), [(2, 3, 0.3), (16, 7, 0), (32, 5, 0.2), (8, 31, 0.1)])
def test_every_pixel_matches_mahotas(levels, window, gaps):
    random = np.random.default_rng(window)
    grey = random.integers(levels, size=(11, 14), dtype=np.int16)
    grey[:5, :6] = levels - 1
    grey[random.random(grey.shape) < gaps] = -1
    found, half = haralick(grey, levels, MAHOTAS, window), window // 2
    for row, col in np.ndindex(grey.shape):
        around = grey[max(row - half, 0) : row + half + 1, max(col - half, 0) : col + half + 1]
        expected = reference(around, levels) if grey[row, col] >= 0 else np.nan
        np.testing.assert_allclose(found[:, row, col], expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("shape", "levels"), [((2, 2), 4), ((30, 51), 32), ((300, 280), 256)])
def test_a_patch_matches_mahotas(shape, levels):
    grey = np.random.default_rng(0).integers(levels, size=shape, dtype=np.uint8)
    expected = mahotas.features.haralick(grey, use_x_minus_y_variance=True).mean(axis=0)[: len(MAHOTAS)]
    np.testing.assert_allclose(patch_haralick(grey, levels, MAHOTAS), expected, rtol=1e-6, atol=1e-6)


def test_stripes_by_hand():
    stripes = np.tile([0, 3], (5, 3))
    assert patch_haralick(stripes, 4, ["dissimilarity", "contrast", "asm"]).tolist() == [2.25, 6.75, 0.5]


def test_a_flat_window_has_exact_values():
    found = dict(zip(HARALICK, haralick(np.full((9, 9), 5), 8, HARALICK, 7)[:, 4, 4], strict=True))
    assert found == dict.fromkeys(HARALICK, 0) | {"asm": 1, "correlation": 1, "idm": 1, "sum_average": 10}


def test_grey_levels_clip_and_mark_what_is_missing():
    values = np.array([-3e38, 9.99, 10, 12.49, 12.5, 19.99, 20, 3e38, np.nan, np.inf, -np.inf], np.float32)
    assert grey_levels(values, 10, 20, 4).tolist() == [0, 0, 0, 0, 1, 3, 3, 3, -1, -1, -1]
    assert grey_levels(np.ma.masked_equal(np.uint8([0, 7, 255]), 7), 0, 256, 32).tolist() == [0, -1, 31]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda grey: haralick(grey, 8, ["entropy"], 4), "odd"),
        (lambda grey: haralick(grey, 8, ["entropy"], 3, stride=0), "stride"),
        (lambda grey: haralick(grey, 7, ["entropy"], 3), "below 7"),
        (lambda grey: haralick(grey, 257, ["entropy"], 3), "256"),
        (lambda grey: haralick(grey / 2, 8, ["entropy"], 3), "integers"),
        (lambda grey: haralick(grey[None], 8, ["entropy"], 3), "one band"),
        (lambda grey: patch_haralick(grey, 8, ["energy"]), "energy"),
        (lambda grey: grey_levels(grey, 3, 3, 8), "range"),
    ],
)
def test_mistakes_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.full((5, 5), 7))
