"""Fitting the default method. Every weight comes from sites that the source in question was not taught on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from beliefmap.compiled import Booleans, Floats, Integers
from beliefmap.errors import InputError
from beliefmap.evidence import DecisionRules
from beliefmap.geo.grid import Window
from beliefmap.model.fusion import SOURCES, SPECTRAL, Fusion
from beliefmap.model.method import HeldOut
from beliefmap.model.shares import ShareEstimator
from beliefmap.model.sites import FOLDS, Columns, Sites
from beliefmap.model.survey import survey
from beliefmap.model.weights import fit_weights
from beliefmap.notes import note, track
from beliefmap.sources.block import Block, Reader
from beliefmap.sources.familiarity import LIKENESS, Familiarity, likeness, temper
from beliefmap.sources.neighbours import NEIGHBOURS, neighbours
from beliefmap.sources.network import Network
from beliefmap.sources.source import Learner, Source
from beliefmap.sources.spectrum import SPECTRUM
from beliefmap.sources.surroundings import SURROUNDINGS, surroundings
from beliefmap.sources.terrain import TERRAIN

# Sites lie inside pure areas, where wide windows do better than on the map. So the held-out figures only move the
# weights from a standing division, and it takes this many sites to move them far.
_NEIGHBOURS_SHARE, _LIKENESS_SHARE = 0.55, 0.1
_PULL = 20


def fit_fusion(
    reader: Reader, sites: Sites, decision: DecisionRules, own_sources: Sequence[Source] = ()
) -> tuple[Fusion, HeldOut]:
    sources = [source for source in (*SOURCES, *own_sources) if source is not TERRAIN or reader.terrain]
    features = sites.measure(reader, partial(_features, sources), "Measuring the sites")

    by_fold: dict[str, list[Learner]] = {}
    learners, opinions = {}, {}
    for source in track(sources, len(sources), "Teaching the sources"):
        if _covers_every_class(source, features[source.name], sites):
            by_fold[source.name], learners[source.name] = _fit_source(source, features[source.name], sites)
            opinions[source.name] = _held_out_opinion(by_fold[source.name], features[source.name], sites)
    opinions |= sites.gather(partial(_ask_neighbours, reader, sites, by_fold), "Asking the neighbours")
    familiarity, log_odds = _fit_familiarity(reader, sites, features[SURROUNDINGS.name], features[SPECTRUM.name])
    opinions[LIKENESS] = likeness(log_odds)

    division = [1 - _NEIGHBOURS_SHARE - _LIKENESS_SHARE, _NEIGHBOURS_SHARE, _LIKENESS_SHARE]
    counts = [len(learners), len(NEIGHBOURS), 1]
    samples, held, stacked = sites.samples, sites.assessable, np.stack(list(opinions.values()))
    weights = fit_weights(stacked[..., held], samples[held], _PULL, np.repeat(np.divide(division, counts), counts))
    fused, _ = temper(weights.combine(stacked), log_odds)
    shares = ShareEstimator.fit(fused, samples, sites.labels.pixel_counts.astype(float))
    fusion = Fusion(learners, weights, familiarity, shares, decision, tuple(own_sources))
    return fusion, HeldOut(fused, opinions, weights)


def _fit_source(source: Source, features: Floats, sites: Sites) -> tuple[list[Learner], Learner]:
    """A learner for each fold, and the one to map with."""
    known, samples = np.asarray(np.isfinite(features).all(axis=0)), sites.samples
    by_fold = []
    for fold in range(FOLDS):
        teaching = sites.teaching(fold, known)
        by_fold.append(source.fit(features[:, teaching], replace(samples[teaching], seed=samples.seed + fold)))
    if networks := [learner for learner in by_fold if isinstance(learner, Network)]:
        return by_fold, Network.average(networks)  # steadier than one network on all sites, and free
    return by_fold, source.fit(features[:, known], samples[known])


def _held_out_opinion(by_fold: Sequence[Learner], features: Floats, sites: Sites) -> Floats:
    return sites.held_out(lambda fold, own: by_fold[fold].probabilities(features[:, own]))


def _features(sources: Sequence[Source], block: Block) -> Columns:
    features, (height, width) = {source.name: block.measure(source.features) for source in sources}, block.window.shape
    for name, planes in features.items():
        if np.shape(planes)[1:] not in [(height // step, width // step) for step in (1, 2, 4)]:
            raise InputError(
                f"The features of {name!r} have the shape {np.shape(planes)}. For this block they must be "
                f"(features, {height}, {width}), or have a half or a quarter as many rows and columns."
            )
    return features


def _covers_every_class(source: Source, features: Floats, sites: Sites) -> bool:
    """A source that never saw a class would vote against it everywhere."""
    seen = set(sites.samples.classes[np.isfinite(features).all(axis=0)].tolist())
    if unseen := [name for index, name in enumerate(sites.labels.legend.names) if index not in seen]:
        note(f"The source {source.name!r} is left out: it has no data at any site of {', '.join(unseen)}.")
    return not unseen


def _ask_neighbours(
    reader: Reader, sites: Sites, by_fold: dict[str, list[Learner]], window: Window, members: Integers
) -> Columns:
    block, folds = reader.block(window), sites.folds[members]
    heard = np.empty((len(NEIGHBOURS), sites.samples.class_count, len(members)), np.float32)
    for fold in np.unique(folds):
        own = members[folds == fold]
        spectral = [by_fold[source.name][fold].probabilities(block.measure(source.features)) for source in SPECTRAL]
        for index, planes in enumerate(neighbours(block, *spectral)):
            heard[index][:, folds == fold] = block.at(planes, sites.labels.rows[own], sites.labels.cols[own])
    return dict(zip(NEIGHBOURS, heard, strict=True))


def _fit_familiarity(reader: Reader, sites: Sites, features: Floats, spectra: Floats) -> tuple[Familiarity, Floats]:
    """With the (classes, samples) log odds of held-out samples."""

    def measure(plots: Sequence[Window], step: int) -> Iterator[Floats]:
        for plot in plots:
            block = reader.block(plot)
            rows, cols = np.ogrid[: plot.height : step, : plot.width : step]
            yield block.at(surroundings(block), plot.row + rows, plot.col + cols)

    scene = survey(reader.scene.grid, measure, 3000, sites.side, sites.sweep, "Surveying the scene")
    scene = scene[:, np.isfinite(scene).all(axis=0)]
    scene, samples = scene if scene.size else features, sites.samples

    def strangeness(fold: int, own: Booleans) -> Floats:
        teaching = sites.teaching(fold)
        taught = Familiarity.fit(features[:, teaching], spectra[:, teaching], samples[teaching], scene)
        return taught.log_odds(features[:, own])

    held_out = sites.held_out(strangeness)
    own_class = held_out[samples.classes, np.arange(len(samples))]
    usual = own_class[sites.assessable] if sites.assessable.any() else own_class
    familiarity = Familiarity.fit(features, spectra, samples, scene).calibrated(usual)
    return familiarity, familiarity.offset + familiarity.scale * held_out
