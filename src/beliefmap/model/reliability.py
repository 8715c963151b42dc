"""How far `fusion` trusts each rule."""

from dataclasses import replace

import numpy as np

from beliefmap.compiled import Floats
from beliefmap.model.fusion import Fusion
from beliefmap.model.shares import posterior
from beliefmap.model.sites import Sites
from beliefmap.rules import BoundRules
from beliefmap.sources.block import Reader
from beliefmap.sources.expertise import Expertise, RuleEvidence
from beliefmap.sources.samples import Samples

MAX_RELIABILITY = 0.95  # below 1, so that overwhelming evidence can outvote any rule


def weigh_rules(
    expertise: Expertise, rules: BoundRules, at_sites: Floats, fusion: Fusion, reader: Reader, sites: Sites
) -> Expertise:
    """Fit the reliabilities, from the rules' realisations `at_sites` and over the scene as mapped without them."""
    count = sites.samples.class_count
    surveyed = fusion.survey(
        reader, sites.side, sites.sweep, lambda block: RuleEvidence(expertise, rules, block).realisations
    )
    likelihoods, in_scene = np.split(surveyed.reshape(count + len(rules.rules), -1), [count])  # it may be empty
    chances = posterior(likelihoods, fusion.shares.estimate(likelihoods).shares)
    extents = chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-30)  # where each class lies

    reliabilities = np.zeros((len(rules.rules), count))
    for number, rule in enumerate(rules.rules):
        for index in rule.classes:
            own, mapped = sites.samples.classes == index, extents[index] @ np.maximum(-in_scene[number], 0)
            reliabilities[number, index] = _reliability(
                np.maximum(-at_sites[number, own], 0), sites.samples[own], mapped
            )
    expertise = replace(expertise, reliabilities=reliabilities)
    return replace(expertise, removed=(extents * expertise.against(in_scene)).sum(axis=1))


def _reliability(violations: Floats, samples: Samples, mapped: float) -> float:
    """Only a class's own sites, by violating its rule, can weaken it. One that they cannot confirm keeps its force.

    The rule is wrong so far as they violate it, and wholly so at a mean violation of ½. It is also needless so far as
    the map already violates it no more than they do: the other sources then know what it says already.
    """
    _, site = np.unique(samples.sites, return_inverse=True)
    mean = float(np.mean(np.bincount(site, violations) / np.bincount(site)))
    needed = 1 - mean / max(mapped, mean) if mean > 0 else 1
    return float(MAX_RELIABILITY * max(0, 1 - 2 * mean) * needed)
