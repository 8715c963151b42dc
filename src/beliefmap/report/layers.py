"""The pictures in the report's viewer: small, coloured, and ready to embed."""

import base64
import io
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from beliefmap.model.record import RuleRecord
from beliefmap.report.rasters import read_layer
from beliefmap.report.record import MEASURES, Record
from beliefmap.report.style import MEANINGS, RAMPS, RULE_KEY, category_key

PREVIEW = 1280
"""The longest side of any picture, in pixels."""

_STEPS = 10  # The eye tells no more shades apart, and fewer compress better.
_RULE_PIXELS = 2 * PREVIEW**2  # Shared among the rules, so that the page's size does not grow with their number.


@dataclass(frozen=True)
class Layer:
    """One view of the scene. `key` pairs names with colours; `ramp` holds the colours from 0 to 1."""

    name: str
    title: str
    caption: str
    uri: str
    key: Sequence[tuple[str, str]] = ()
    ramp: Sequence[str] = ()


def scene_uri(picture: NDArray[np.float32]) -> str:
    """The scene as a JPEG, each band stretched between its 2nd and 98th percentiles, and white where missing."""
    planes = []
    for band in picture:
        known = np.isfinite(band)
        values = band[known]
        low, high = np.percentile(values[:: 1 + values.size // 20_000], (2, 98)) if values.size else (0, 1)
        stretched = (np.clip(band, low, high) - float(low)) / (float(high - low) or 1)
        planes.append(Image.fromarray(np.where(known, 255 * stretched, 255).astype(np.uint8)))
    return _uri(Image.merge("RGB", planes), "jpeg", quality=85)


def map_layers(folder: Path, record: Record) -> list[Layer]:
    """The classes, the verdict and each measure, from the rasters' overviews."""
    layers = [_categories(folder, record, name) for name in ("classes", "doubt")]
    for name in MEASURES:
        values = read_layer(folder, name, PREVIEW)
        steps = np.minimum(values.filled(0) * _STEPS, _STEPS - 1).astype(np.uint8)
        ramp = _ramp(RAMPS[name])
        layers.append(
            Layer(name, name.title(), MEANINGS[name], _png(steps, np.ma.getmaskarray(values), ramp), ramp=ramp)
        )
    return layers


def rule_layers(rules: Sequence[RuleRecord], realisations: Sequence[NDArray[np.float32]]) -> list[Layer]:
    """Where each rule holds: its realisation, from −1 to 1, in five steps."""
    stride = math.ceil(math.sqrt(sum(plane.size for plane in realisations) / _RULE_PIXELS))
    colours = [colour for _, colour in RULE_KEY]
    layers = []
    for index, (rule, plane) in enumerate(zip(rules, realisations, strict=False)):
        values = plane[::stride, ::stride]
        steps = sum((values > edge).view(np.uint8) for edge in (-0.5, -0.05, 0.05, 0.5))
        uri = _png(np.asarray(steps), np.isnan(values), colours)
        title = f"Line {rule['line']}: {', '.join(rule['classes'])}"
        layers.append(Layer(f"rule-{index}", title, rule["text"], uri, RULE_KEY))
    return layers


def _categories(folder: Path, record: Record, name: str) -> Layer:
    key, values = category_key(record, name), read_layer(folder, name, PREVIEW)
    codes = sorted(key)
    indices = np.searchsorted(np.array(codes, values.dtype), values.data)
    uri = _png(indices, np.ma.getmaskarray(values), [key[code][1] for code in codes])
    return Layer(name, name.title(), MEANINGS[name], uri, list(key.values()))


def _ramp(stops: Sequence[str]) -> list[str]:
    channels = np.transpose([ImageColor.getrgb(stop) for stop in stops])
    places = np.linspace(0, len(stops) - 1, _STEPS)
    shades = np.transpose([np.interp(places, range(len(stops)), channel) for channel in channels])
    return ["#" + shade.round().astype(np.uint8).tobytes().hex() for shade in shades]


def _png(indices: NDArray[np.integer], missing: NDArray[np.bool_], colours: Sequence[str]) -> str:
    palette = b"".join(bytes.fromhex(colour[1:] + "ff") for colour in colours) + bytes(4)
    indices = np.where(missing, len(colours), indices.astype(np.uint8 if len(colours) < 256 else np.intp, copy=False))
    if len(colours) < 256:
        image = Image.fromarray(indices)
        image.putpalette(palette, "RGBA")
    else:  # Beyond what a PNG's palette holds.
        image = Image.fromarray(np.frombuffer(palette, np.uint8).reshape(-1, 4)[indices])
    return _uri(image, "png", compress_type=zlib.Z_RLE)


def _uri(image: Image.Image, kind: str, **options: int) -> str:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"
