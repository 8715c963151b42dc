"""Drawing one layer of a result with Matplotlib."""

import math
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D

from beliefmap.report.layers import PREVIEW
from beliefmap.report.rasters import read_grid, read_layer
from beliefmap.report.record import Record
from beliefmap.report.style import RAMPS, category_key


def plot_layer(folder: Path, record: Record, name: str, axes: Axes | None) -> Axes:
    """Draw in the map's coordinates, so that vectors can go on top."""
    axes = axes or pyplot.subplots(figsize=(9, 6), layout="constrained")[1]
    grid, values = read_grid(folder), read_layer(folder, name, PREVIEW)
    if name in RAMPS:
        image = axes.imshow(values, LinearSegmentedColormap.from_list(name, RAMPS[name]), vmin=0, vmax=1)
        axes.figure.colorbar(image, ax=axes, shrink=0.7)
    else:
        key = category_key(record, name)
        codes = sorted(key)
        indices = np.ma.MaskedArray(np.searchsorted(codes, values.data), values.mask)
        colours = ListedColormap([key[code][1] for code in codes])
        image = axes.imshow(indices, colours, vmin=-0.5, vmax=len(codes) - 0.5, interpolation="nearest")
        labels, fills = zip(*key.values(), strict=True)
        patches = [Patch(facecolor=fill) for fill in fills]
        legend = axes.legend(
            patches, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=math.ceil(len(key) / 25)
        )
        for label in legend.get_texts():
            label.set_parse_math(False)

    to_map = Affine2D(np.reshape(grid.transform, (3, 3)))
    image.set(extent=(0, grid.width, grid.height, 0), transform=to_map + axes.transData)
    x, y = to_map.transform([(0, 0), (grid.width, 0), (0, grid.height), (grid.width, grid.height)]).T
    axes.set(title=name.title(), xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    if not grid.crs and grid.transform.e > 0:  # Pixel coordinates run downwards.
        axes.invert_yaxis()
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(nbins=5)
    return axes
