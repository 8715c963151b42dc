import warnings

import numpy as np
import pytest
import rasterio
from scipy.ndimage import gaussian_filter

BLUR = {"coarse": 3.0, "fine": 0.0, "furrowed": (0.3, 2.0)}


@pytest.fixture
def textures():
    """Make `each` 8-bit patches of three textures that share their mean and variance, and their class names."""

    def textures(each, seed=0, sides=(28, 40), bands=1):
        random = np.random.default_rng(seed)
        patches, names = [], [name for name in BLUR for _ in range(each)]
        for name in names:
            noise = gaussian_filter(random.normal(size=random.integers(*sides, 2)), BLUR[name])
            planes = 120 + 30 * (noise - noise.mean()) / noise.std() + random.normal(0, 2, (bands, *noise.shape))
            patches.append(planes.clip(0, 255).astype(np.uint8))
        return patches, names

    return textures


@pytest.fixture
def write():
    def write(path, bands):
        path.parent.mkdir(parents=True, exist_ok=True)
        count, height, width = bands.shape
        with (
            warnings.catch_warnings(action="ignore"),
            rasterio.open(path, "w", count=count, height=height, width=width, dtype=bands.dtype) as file,
        ):
            file.write(bands)

    return write


@pytest.fixture
def folders(tmp_path, textures, write):
    for part, each, seed in ("train", 6, 0), ("test", 2, 1):
        for index, (patch, name) in enumerate(zip(*textures(each, seed), strict=True)):
            write(tmp_path / part / name / f"{index}.png", patch)
    return tmp_path / "train", tmp_path / "test"
