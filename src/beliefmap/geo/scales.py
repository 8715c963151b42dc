"""Telling a scene on another value scale from a scene that is merely different."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beliefmap.errors import InputError
from beliefmap.geo.bands import Pixels
from beliefmap.geo.crs import Coordinates
from beliefmap.geo.tables import listed
from beliefmap.notes import note

# What providers add to reflectance: Sentinel-2 since 2022, as stored and as a fraction; Landsat Collection 2.
OFFSETS = 1000, 0.1, 0.2
EXAMPLES = 256


@dataclass(frozen=True)
class ValueScale:
    """Where a scene's values lie."""

    quantiles: Coordinates  # (5, bands): least, 1 %, median, 99 %, greatest; NaN for an empty band
    examples: Pixels  # (bands, n): a few whole pixels
    eight_bit: bool

    @classmethod
    def of(cls, values: Pixels, eight_bit: bool) -> "ValueScale":
        values = without_collar(values)
        quantiles = np.full((5, len(values)), np.nan)
        for band, row in enumerate(values):
            if (known := row[~np.isnan(row)]).size:
                quantiles[:, band] = np.percentile(known.astype(np.float64), [0, 1, 50, 99, 100])
        whole = np.flatnonzero(~np.isnan(values).any(axis=0))
        return cls(quantiles, values[:, np.random.default_rng(0).permutation(whole)[:EXAMPLES]], eight_bit)

    def check(self, found: "ValueScale", names: Sequence[str]) -> None:
        """Refuse values that cannot be measurements of the trained kind."""
        _, low, _, high, _ = self.quantiles
        _, new_low, _, new_high, _ = found.quantiles
        cause, bands = self._mismatch(found)
        if cause:
            ranges = "; ".join(
                f"{names[b]} runs from {new_low[b]:.5g} to {new_high[b]:.5g}, in training {low[b]:.5g} to {high[b]:.5g}"
                for b in bands[:3]
            )
            raise InputError(
                f"The image's values are on another scale than in training ({cause}): {ranges}. Convert the image, "
                "or record its scale and offset in the file (gdal_edit -scale -offset), or train on this image."
            )
        if beyond := [name for name, far in zip(names, (new_low > high) | (new_high < low), strict=True) if far]:
            note(f"Nearly all values of {', '.join(beyond[:8])} lie outside the usual range in training.")
        found.note_empty(names)

    def check_order(self, found: "ValueScale", names: Sequence[str]) -> None:
        """Refuse bands whose histograms, and whose pixels, fit the trained ones far better in another order."""
        if not (self.examples.size and found.examples.size):
            return
        gaps = abs(self.quantiles[1:4, :, None] - found.quantiles[1:4, None, :]).sum(axis=0)
        order = gaps.argmin(axis=1)
        if len(set(order)) < len(order) or not 5 * gaps.min(axis=1).sum() < gaps.trace():
            return
        if 2 * _distance(self.examples, found.examples[order]) < _distance(self.examples, found.examples):
            raise InputError(
                f"The image's bands seem to be in another order than in training. Expected {listed(names)}, whose "
                f"values are found in the bands {listed(order + 1)}. Reorder the bands, or name them in both scenes."
            )

    def note_empty(self, names: Sequence[str]) -> None:
        if empty := [name for name, median in zip(names, self.quantiles[2], strict=True) if np.isnan(median)]:
            note(f"The image has no data in {listed(empty)}. The other bands decide.")

    def _mismatch(self, found: "ValueScale") -> tuple[str, list[int]]:
        """The likely cause and the bands that show it. Each test spares a crop of the training scene."""
        least, low, _, high, greatest = self.quantiles
        _, new_low, new_median, new_high, _ = found.quantiles
        size, new_size = np.maximum(abs(low), abs(high)), np.maximum(abs(new_low), abs(new_high))
        telling = (high > low) & (new_size > 0)  # constant and empty bands say nothing
        gap = np.maximum(new_low - greatest, least - new_high)
        above = abs(new_median) > np.maximum(abs(least), abs(greatest))
        tests = [  # a cause, where it shows, and the share of the bands that must be exceeded
            ("8 bits against 16", (found.eight_bit > self.eight_bit) & (size > 2 * 255), 0.5),
            ("16 bits against 8", (found.eight_bit < self.eight_bit) & (new_median > 255), 0.5),
            ("far larger", above & (abs(new_median) > 5 * size), 0.5),
            ("far smaller", new_size < size / 50, 0.7),
            ("far smaller", (gap > 0) & (new_size < size / 8), 0.5),
            ("far outside the range", gap > high - low, 0.5),
            ("far larger in some bands", above & (abs(new_median) > 30 * size), 0),
            ("far smaller in some bands", (gap > 0) & (new_size < size / 100), 0),
        ]
        if factor := _common_factor(self, found):
            tests.append((f"about {factor:.2g} times as large", (new_low < least) | (new_high > greatest), 0.5))
        for offset in OFFSETS:
            if _is_offset(self, found, offset):
                tests.insert(0, (f"an offset of {offset} seems to be added", telling, 0))
            elif _is_offset(found, self, offset):
                tests.insert(0, (f"an offset of {offset} seems to be removed", telling, 0))
        for cause, shown, share in tests:
            if (shown & telling).sum() > share * telling.sum():
                return cause, np.flatnonzero(shown & telling).tolist()
        return "", []


def without_collar(values: Pixels) -> Pixels:
    """(bands, n) values without the pixels of an untagged border: one extreme number in every band, and common."""
    for extreme in np.nanmin(values), np.nanmax(values):
        flat = (values == extreme).all(axis=0)
        if 0.01 < flat.mean() < 1:
            if extreme in (0, 255, 65535) or extreme <= -999:
                note(
                    f"{flat.mean():.0%} of the image is {extreme:g} in every band. "
                    f"If that means no data, give --nodata {extreme:g}."
                )
            values = values[:, ~flat]
    return values


def _common_factor(trained: ValueScale, found: ValueScale) -> float | None:
    """The factor by which every histogram is stretched, if about 2 or more either way, as from 12 bits to 14."""
    before, after = trained.quantiles[1:4], found.quantiles[1:4]
    ratios = after[known] / before[known] if (known := before * after > 0).sum() > 2 else np.ones(1)
    factor = float(np.median(ratios))
    return factor if not 0.55 < factor < 1.8 and (abs(ratios / factor - 1) < 0.05).mean() > 0.9 else None


def _is_offset(plain: ValueScale, raised: ValueScale, offset: float) -> bool:
    """Whether `raised` looks like `plain` plus the offset.

    Either every band has moved by just that much, or the darkest values, which in reflectance are near 0, have
    crossed it. A bright crop does that too, so taking the offset away must also bring the pixels much nearer.
    """
    moves = (raised.quantiles - plain.quantiles)[1:4] / offset
    if (abs(moves - 1) < 0.1).mean() > 0.9:
        return True
    crossed = -offset / 2 < plain.quantiles[1].min() < 0.9 * offset < raised.quantiles[1].min()
    # In few bands, brighter ground and an offset look alike unless the whole histogram has moved.
    telling = moves[:1] if moves.shape[1] > 3 else moves
    if not (
        crossed and (abs(np.median(telling, axis=1) - 1) < 0.5).all() and plain.examples.size and raised.examples.size
    ):
        return False
    return 2 * _distance(plain.examples, raised.examples - offset) < _distance(plain.examples, raised.examples)


def _distance(first: Pixels, second: Pixels) -> float:
    """The median distance to the other set's nearest pixel, from whichever set is more nearly part of the other."""
    distances = np.sqrt(sum(np.subtract.outer(a, b, dtype=np.float64) ** 2 for a, b in zip(first, second, strict=True)))
    return float(min(np.median(distances.min(axis=0)), np.median(distances.min(axis=1))))
