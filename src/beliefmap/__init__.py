"""Land-cover maps that say how far to trust each pixel.

The verbs of the command line are the functions of this package::

    result = beliefmap.map("scene.tif", labels="sites.gpkg", output="cover")
    result.plot()
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from beliefmap.errors import InputError as InputError

# Imported on first use, so that `beliefmap --help` loads neither NumPy nor GDAL.
_HOMES = {
    "assess": "api.assess",
    "classify": "api.classify",
    "demo": "api.demo",
    "explain": "api.explain",
    "fuse": "api.fuse",
    "map": "api.map",
    "patches": "api.patches",
    "sample": "api.sample",
    "texture": "api.texture",
    "train": "api.train",
    "InputError": "errors",
    "Model": "model.model",
    "PatchClassifier": "api.patches",
    "Result": "api.result",
    "Source": "sources.source",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
