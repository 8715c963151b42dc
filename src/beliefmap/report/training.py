"""What the report says of the training: the sites, and how the method did on those it had not seen."""

import numpy as np

from beliefmap.compiled import Booleans, Floats
from beliefmap.geo.grid import Grid
from beliefmap.model.method import HeldOut
from beliefmap.model.record import (
    AcceptanceRecord,
    RuleRecord,
    SourceRecord,
    SuspectRecord,
    TrainedClassRecord,
    ValidationRecord,
)
from beliefmap.model.sites import FOLDS, Sites
from beliefmap.rules import BoundRules

_SUSPECT = 0.6  # the held-out probability of another class from which a site looks mislabelled
_MOST_SUSPECTS = 20


def class_records(sites: Sites) -> list[TrainedClassRecord]:
    labels = sites.labels
    counts = [len(np.unique(labels.sites[labels.classes == index])) for index in range(len(labels.legend))]
    return [
        {"code": code, "sites": count, "training_pixels": int(pixels), "assessable": count > 1}
        for code, count, pixels in zip(labels.legend.codes, counts, labels.pixel_counts, strict=True)
    ]


def rule_records(
    rules: BoundRules, realisations: Floats, reliabilities: Floats | None, sites: Sites
) -> list[RuleRecord]:
    records: list[RuleRecord] = []
    for number, rule in enumerate(rules.rules):
        own = np.isin(sites.labels.classes, rule.classes)
        records.append(
            {
                "line": rule.line,
                "text": rule.text,
                "classes": [sites.labels.legend.names[index] for index in rule.classes],
                "reliability": None
                if reliabilities is None
                else float(reliabilities[number, list(rule.classes)].min()),
                "training_pixels": int(own.sum()),
                "contradicting_pixels": int((realisations[number, own] < 0).sum()),
                "holds_pixels": 0,
                "violated_pixels": 0,
                "changed_pixels": 0,
            }
        )
    return records


def validation_record(held_out: HeldOut, bands: Floats, sites: Sites, grid: Grid) -> ValidationRecord:
    """Needs some samples that could be held out."""
    held, count = sites.assessable, sites.samples.class_count
    confusion = np.bincount((sites.samples.classes * count + held_out.fused.argmax(axis=0))[held], minlength=count**2)
    return {
        "folds": FOLDS,
        "accuracy": _accuracy(held_out.fused, sites),
        "forest_accuracy": _accuracy(_forest(bands, sites), sites),
        "confusion": confusion.reshape(count, count).tolist(),
        "acceptance": _acceptance(held_out.fused, sites),
        "sources": _sources(held_out, sites),
        "suspect_sites": _suspects(held_out.fused, sites, grid),
    }


def _accuracy(probabilities: Floats, sites: Sites) -> float:
    """Classes count equally, and an abstention is wrong."""
    right = (probabilities.argmax(axis=0) == sites.samples.classes) & (np.ptp(probabilities, axis=0) > 0)
    return float(np.average(right, weights=sites.samples.weights * sites.assessable))


def _forest(bands: Floats, sites: Sites) -> Floats:
    """What the user would get elsewhere: 100 trees on the bare bands, on the same folds."""
    from sklearn.ensemble import RandomForestClassifier

    def score(fold: int, own: Booleans) -> Floats:
        teaching = sites.teaching(fold)
        rows, classes, votes = bands.T[teaching], sites.samples.classes[teaching], []
        for grove in range(4):  # with many classes, all the trees at once would take gigabytes
            trees = RandomForestClassifier(25, random_state=grove, n_jobs=sites.sweep.threads).fit(rows, classes)
            votes.append(trees.set_params(n_jobs=1).predict_proba(bands.T[own]).T)  # one thread sums in one order
        return np.asarray(np.mean(votes, axis=0))

    return sites.held_out(score)


def _acceptance(probabilities: Floats, sites: Sites) -> list[AcceptanceRecord]:
    order = np.flatnonzero(sites.assessable)[np.argsort(-probabilities.max(axis=0)[sites.assessable], kind="stable")]
    weights, right = sites.samples.weights[order], (probabilities.argmax(axis=0) == sites.samples.classes)[order]
    accepted, shares = weights.cumsum(), np.arange(1, 21) / 20
    accuracies = np.interp(shares, accepted / accepted[-1], (weights * right).cumsum() / accepted)
    return [
        {"share": share, "accuracy": value} for share, value in zip(shares.tolist(), accuracies.tolist(), strict=True)
    ]


def _sources(held_out: HeldOut, sites: Sites) -> list[SourceRecord]:
    records: list[SourceRecord] = []
    weights = held_out.weights
    total = np.log(weights.combine(held_out.sources.values())) if weights else 0
    for index, (name, opinion) in enumerate(held_out.sources.items()):
        alone = _accuracy(opinion, sites)
        record: SourceRecord = {"name": name, "alone": alone, "without": None, "weight": None, "discount": None}
        if weights:
            record["without"] = _accuracy(total - weights.log_plausibility(index, opinion), sites)
            record["weight"], record["discount"] = float(weights.exponents[index]), float(weights.discounts[index])
        records.append(record)
    return records


def _suspects(probabilities: Floats, sites: Sites, grid: Grid) -> list[SuspectRecord]:
    labels, names = sites.labels, sites.labels.legend.names
    _, first, sizes = np.unique(labels.sites, return_index=True, return_counts=True)
    means = np.array([np.bincount(labels.sites, plane) for plane in probabilities]) / sizes
    best, strength = means.argmax(axis=0), means.max(axis=0)
    suspect = np.flatnonzero((best != labels.classes[first]) & (strength >= _SUSPECT) & sites.assessable[first])
    x, y = grid.centres(labels.rows[first], labels.cols[first])
    return [
        {
            "site": labels.site_names[site],
            "label": names[labels.classes[first[site]]],
            "looks_like": names[best[site]],
            "probability": float(strength[site]),
            "x": float(x[site]),
            "y": float(y[site]),
        }
        for site in suspect[np.argsort(-strength[suspect], kind="stable")][:_MOST_SUSPECTS]
    ]
