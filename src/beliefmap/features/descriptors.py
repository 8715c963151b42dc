"""Descriptions of a whole patch as a vector of fixed length, whatever its size.

Land cover has no upright, so they ignore quarter turns and mirroring. They take images whose values run from
about 0 to 1, with none missing: see `without_gaps`.
"""

import numpy as np
from scipy import ndimage

from beliefmap.compiled import Booleans, Floats, Integers

QUANTILES = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)
LOW_MIDDLE_HIGH = (0.1, 0.5, 0.9)
FAINT = 0.002  # half a level of an 8-bit image: keeps the logarithm of a flat area finite
_RING = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))


def without_gaps(bands: Floats) -> Floats:
    """Fill the missing pixels of (bands, rows, cols) by mirroring across the gap's edge, which keeps the texture."""
    missing = np.isnan(bands).any(axis=0)
    if not missing.any():
        return bands
    nearest = ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
    last = np.reshape(missing.shape, (2, 1, 1)) - 1
    rows, cols = np.clip(2 * nearest - np.indices(missing.shape), 0, last)
    return bands[:, nearest[0, rows, cols], nearest[1, rows, cols]]


def halved(image: Floats) -> Floats:
    """The means of blocks of 2×2 pixels along the last two axes. An odd row or column is repeated."""
    image = np.pad(image, [(0, 0)] * (image.ndim - 2) + [(0, side % 2) for side in image.shape[-2:]], "edge")
    return (image[..., ::2, ::2] + image[..., 1::2, ::2] + image[..., ::2, 1::2] + image[..., 1::2, 1::2]) / 4


def distribution(planes: Floats) -> Floats:
    """Each plane's quantiles, and the logarithms of the gaps between them."""
    quantiles = np.quantile(planes, QUANTILES, axis=(1, 2))
    return np.concatenate([quantiles, np.log(np.diff(quantiles, axis=0) + FAINT)], axis=None)


def by_roughness(planes: Floats, grey: Floats) -> Floats:
    """The mean of each plane, and of the roughness, from the smoothest to the roughest parts and from dark to light.

    A river is a smooth, dark part of its patch, which statistics of the whole would average away.
    """
    roughness = _roughness(_slope(grey))
    pixels = np.concatenate([planes, roughness[None]]).reshape(len(planes) + 1, -1)
    cuts = (np.array([0.1, 0.3, 0.7, 0.9]) * grey.size).astype(int)
    orders = (np.argsort(key, axis=None) for key in (roughness, ndimage.uniform_filter(grey, 3)))
    return np.concatenate([pixels[:, part].mean(axis=1) for order in orders for part in np.split(order, cuts)])


def covariance(bands: Floats) -> Floats:
    """The upper triangle of the logarithm of the covariance of the bands, slope, curvature and roughness.

    Covariance matrices lie on a cone. The matrix logarithm flattens it, so that plain distances make sense.
    """
    grey = bands.mean(axis=0)
    slope, curvature = _slope(grey), ndimage.laplace(grey)
    planes = np.stack([*bands, slope, curvature, np.abs(curvature), 0.03 * _roughness(slope)])
    variances, axes = np.linalg.eigh(np.cov(planes.reshape(len(planes), -1)))
    logarithm: Floats = (axes * np.log(variances + (FAINT / 2) ** 2)) @ axes.T
    return logarithm[np.triu_indices(len(planes))]


def binary_patterns(grey: Floats, radius: int) -> Floats:
    """Completed local binary patterns: the square roots of two histograms of 20 bins each.

    A ring of eight neighbours gives two patterns: which are at least as light as the centre, and which differ from
    it by more than the patch's mean difference. Each is counted apart for centres above and below the patch's mean.
    """
    height, width = grey.shape
    padded = np.pad(grey, radius, "symmetric")
    ring = np.stack([padded[radius * (1 + down) :, radius * (1 + right) :][:height, :width] for down, right in _RING])
    differences, light = np.abs(ring - grey), grey > grey.mean()
    patterns = (_pattern(ring >= grey), _pattern(differences > differences.mean()))
    counts = [np.bincount((2 * pattern + light).ravel(), minlength=20) for pattern in patterns]
    return np.sqrt(np.concatenate(counts) / grey.size)


def structure(grey: Floats) -> Floats:
    """Edges and blobs at four Gaussian scales: how straight, whether light or dark, and where they coincide.

    Straightness is the coherence of the structure tensor, (λ₁ − λ₂) / (λ₁ + λ₂), locally and over the whole patch.
    """
    figures, energies = [], []
    for scale in (0.7, 1.4, 2.8, 5.6):
        down, right = np.gradient(ndimage.gaussian_filter(grey, scale) * scale)
        blobs = (np.gradient(down, axis=0) + np.gradient(right, axis=1)) * scale
        blobs /= np.sqrt(np.mean(blobs**2)) + FAINT / 4
        tensor = halved(np.stack([down**2 + right**2 + (FAINT / 4) ** 2, down**2 - right**2, 2 * down * right]))
        local, whole = ndimage.gaussian_filter(tensor, 0.75 * scale, axes=(1, 2), truncate=2), tensor.mean(axis=(1, 2))
        energies.append(np.log(local[0]).ravel() / 2)
        figures += [
            *np.quantile(np.hypot(*local[1:]) / local[0], LOW_MIDDLE_HIGH),
            np.hypot(*whole[1:]) / whole[0],
            np.mean(blobs**2 * blobs),
            np.log1p(np.mean(np.square(blobs**2))),
        ]
    growth = np.quantile(np.diff(energies, axis=0), LOW_MIDDLE_HIGH, axis=1)
    together = np.cov([*energies, halved(grey).ravel()]) + FAINT**2 * np.eye(len(energies) + 1)
    spread = np.sqrt(np.diag(together))
    correlations = (together / np.outer(spread, spread))[np.triu_indices(len(spread), 1)]
    return np.concatenate([figures, growth, correlations], axis=None)


def _slope(grey: Floats) -> Floats:
    return np.asarray(np.hypot(*np.gradient(grey)))


def _roughness(slope: Floats) -> Floats:
    return np.asarray(np.log(ndimage.uniform_filter(slope, 5) + FAINT))


def _pattern(ring: Booleans) -> Integers:
    """How many of the ring are set, if they form one arc; otherwise 9."""
    changes = (ring != np.roll(ring, 1, axis=0)).sum(axis=0, dtype=np.uint8)
    return np.where(changes <= 2, ring.sum(axis=0, dtype=np.uint8), 9)
