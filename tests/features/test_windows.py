"""What holds for every sliding-window measure."""

import numpy as np
import pytest

from beliefmap.features.cooccurrence import HARALICK, grey_levels, haralick
from beliefmap.features.fractal import fractal_dimension
from beliefmap.features.markov import markov_parameters

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=["haralick", "fractal", "markov"])
def measure(request):
    return {
        "haralick": lambda image, *how: haralick(grey_levels(image, 0, 2, 16), 16, HARALICK, *how),
        "fractal": lambda image, *how: fractal_dimension(image, *how)[None],
        "markov": markov_parameters,
    }[request.param]


@pytest.fixture(scope="module")
def image():
    """Faint, bright, flat and missing pixels side by side: any rounding in a running sum would linger."""
    random = np.random.default_rng(0)
    image = random.random((290, 75), np.float32) ** 3
    image[20:40] *= 1e6
    image[100:130, 10:30] *= -65535
    image[150:180, 30:60] = 0.3
    image[random.random(image.shape) < 0.02] = np.nan
    image[200, 40] = np.inf
    return image


@pytest.mark.parametrize("window", [7, 15, 41])
def test_a_tile_with_its_halo_gives_the_same_bits(measure, image, window):
    whole, half = measure(image, window), window // 2
    for top, left, height, width in [(61, 33, 200, 11), (160, 45, 1, 1), (131, 20, 37, 34)]:
        tile = measure(image[top - half : top + height + half, left - half : left + width + half], window)
        np.testing.assert_array_equal(
            tile[:, half:-half, half:-half], whole[:, top : top + height, left : left + width]
        )


@pytest.mark.parametrize("stride", [2, 3, 4, 16, 500])
def test_a_stride_picks_from_the_full_result(measure, image, stride):
    np.testing.assert_array_equal(measure(image, 9, stride), measure(image, 9)[:, ::stride, ::stride])


def test_the_edge_is_like_missing_data(measure, image):
    padded = np.pad(image[50:70, :30], 8, constant_values=np.nan)
    np.testing.assert_array_equal(measure(padded, 11)[:, 8:-8, 8:-8], measure(image[50:70, :30], 11))


def test_a_missing_centre_has_no_value(measure, image):
    assert np.isnan(measure(image, 15)[:, ~np.isfinite(image)]).all()


def test_small_images_work(measure):
    found = measure(np.random.default_rng(0).random((6, 8)), 255)
    assert found.dtype == np.float32 and np.isfinite(found).all()
    assert np.isnan(measure(np.ones((1, 1)), 7)).all()
    assert measure(np.ones((0, 5)), 7).shape[1:] == (0, 5)


@pytest.mark.parametrize("measure", [fractal_dimension, markov_parameters])
def test_values_too_large_to_sum_exactly_are_refused(measure):
    with pytest.raises(ValueError, match="rescale"):
        measure(np.full((9, 9), -3.4e38), 7)
