"""Draws the README's picture: python docs/picture.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import beliefmap
from beliefmap.api.demo import DATA
from beliefmap.geo.scene import open_scene

result, _ = beliefmap.demo()
bands = open_scene([DATA / f"lsat7_2000_{band}0.tif" for band in (5, 4, 3)]).read(result.grid.window)
low, high = np.nanpercentile(bands, (2, 98), axis=(1, 2), keepdims=True)

figure = Figure(figsize=(13, 3.6), layout="compressed")
image, classes, confidence = figure.subplots(1, 3)
image.imshow(np.nan_to_num((bands - low) / (high - low), nan=1).clip(0, 1).transpose(1, 2, 0))
image.set_title("Landsat 7")
result.plot("classes", classes)
result.plot("confidence", confidence)
for axes in (image, classes, confidence):
    axes.set_axis_off()
figure.savefig(Path(__file__).with_name("raleigh.jpg"), dpi=120, pil_kwargs={"quality": 88})
