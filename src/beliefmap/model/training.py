"""From a scene and its sites to a model, by any of the methods."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from threadpoolctl import threadpool_limits

from beliefmap.compiled import Floats, Integers
from beliefmap.evidence import DecisionRules
from beliefmap.geo.grid import Window
from beliefmap.geo.scene import Scene
from beliefmap.model.fitting import fit_fusion
from beliefmap.model.fusion import Fusion
from beliefmap.model.inputs import Inputs
from beliefmap.model.method import HeldOut
from beliefmap.model.published import PUBLISHED, Published
from beliefmap.model.reliability import weigh_rules
from beliefmap.model.sites import Columns, Sites
from beliefmap.model.survey import survey
from beliefmap.rules import BoundRules
from beliefmap.sources.block import Reader
from beliefmap.sources.components import Components
from beliefmap.sources.expertise import Expertise, RuleEvidence
from beliefmap.sources.source import Source

_REALISATIONS = "realisations"


@dataclass(frozen=True)
class Fitted:
    components: Components
    method: Fusion | Published
    expertise: Expertise | None
    held_out: HeldOut
    bands: Floats  # of the samples, (bands, samples)
    realisations: Floats | None  # at the samples, (rules, samples)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """On matrices this small more threads are slower, and their number would change the model's low bits."""
    import_module("sklearn.neural_network")  # the limit reaches only libraries that are already loaded
    with threadpool_limits(1):
        yield


@_one_blas_thread()
def fit(
    inputs: Inputs,
    sites: Sites,
    method: str,
    decision: DecisionRules,
    rules: tuple[Expertise, BoundRules] | None,
    own_sources: Sequence[Source],
) -> Fitted:
    bands = _bands(inputs.scene, sites)
    reader = Reader(inputs.scene, Components.fit(_pairs(inputs.scene, sites), bands, sites.samples), inputs.terrain)
    published = PUBLISHED.get(method)

    def measure(window: Window, members: Integers) -> Columns:
        block = reader.block(window)
        evidence = RuleEvidence(*rules, block) if rules else None
        planes = published.features(block, evidence) if published else {}
        planes |= {_REALISATIONS: evidence.realisations} if evidence else {}
        return {name: values[:, *sites.within(window, members)] for name, values in planes.items()}

    features = sites.gather(measure, "Measuring the sites") if rules or published else {}
    realisations, expertise = features.pop(_REALISATIONS, None), rules[0] if rules else None
    fitted, held_out = (
        published.fit(features, sites, decision) if published else fit_fusion(reader, sites, decision, own_sources)
    )
    if rules and realisations is not None and isinstance(fitted, Fusion):
        expertise = weigh_rules(*rules, realisations, fitted, reader, sites)
    return Fitted(reader.components, fitted, expertise, held_out, bands, realisations)


def _bands(scene: Scene, sites: Sites) -> Floats:
    def measure(window: Window, members: Integers) -> Columns:
        return {"bands": scene.read(window)[:, *sites.within(window, members)]}

    return sites.gather(measure, "Reading the sites")["bands"]


def _pairs(scene: Scene, sites: Sites) -> Floats:
    """(bands, 2, n): pixels all over the scene, and their diagonal neighbours."""

    def measure(plots: Sequence[Window], step: int) -> Iterator[Floats]:
        for plot in plots:
            bands, (rows, cols) = scene.read(plot), np.ogrid[: plot.height : step, : plot.width : step]
            # Within the plot, since one more row would decode more blocks of the file.
            above, left = np.minimum(abs(rows - 1), plot.height - 1), np.minimum(abs(cols - 1), plot.width - 1)
            yield np.concatenate([bands[:, rows, cols], bands[:, above, left]])

    pairs = survey(scene.grid, measure, 20_000, sites.side, sites.sweep, "Reading the bands")
    return pairs.reshape(2, scene.count, -1).swapaxes(0, 1)
