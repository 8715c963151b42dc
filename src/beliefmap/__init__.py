"""Land-cover maps that say how far to trust each pixel.

The verbs of the command line are the functions of this package::

    result = beliefmap.map("scene.tif", labels="sites.gpkg", output="cover")
    result.plot()
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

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
    "Block": "sources.block",
    "InputError": "errors",
    "Learner": "sources.source",
    "Model": "model.model",
    "PatchClassifier": "api.estimator",
    "Result": "api.result",
    "Samples": "sources.samples",
    "Source": "sources.source",
}

if TYPE_CHECKING:
    from beliefmap.api.assess import assess as assess
    from beliefmap.api.classify import classify as classify
    from beliefmap.api.demo import demo as demo
    from beliefmap.api.estimator import PatchClassifier as PatchClassifier
    from beliefmap.api.explain import explain as explain
    from beliefmap.api.fuse import fuse as fuse
    from beliefmap.api.map import map as map
    from beliefmap.api.patches import patches as patches
    from beliefmap.api.result import Result as Result
    from beliefmap.api.sample import sample as sample
    from beliefmap.api.texture import texture as texture
    from beliefmap.api.train import train as train
    from beliefmap.errors import InputError as InputError
    from beliefmap.model.model import Model as Model
    from beliefmap.sources.block import Block as Block
    from beliefmap.sources.samples import Samples as Samples
    from beliefmap.sources.source import Learner as Learner
    from beliefmap.sources.source import Source as Source
else:  # hidden from type checkers, which would let any name pass
    __all__ = list(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
