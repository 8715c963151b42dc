"""Score the default method on real scenes: python -m benchmarks.accuracy FOLDER

FOLDER has one folder a scene, as `benchmarks.cases` describes. If a scene's folder has `rivals.json`, its best
recorded figures are shown beside ours.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

import beliefmap
from beliefmap.model.model import Model
from benchmarks.cases import Case

GROUPS = {
    "spectrum": ["spectrum"],
    "surroundings": ["surroundings"],
    "co-occurrence": ["co-occurrence"],
    "fractal": ["fractal"],
    "Markov field": ["Markov"],
    "terrain": ["terrain"],
    "neighbours": ["near", "middle", "far"],
    "likeness": ["likeness"],
}


def error(case: Case, classes: np.ndarray) -> float:
    reference = case.reference()
    return 100 * float((np.ma.filled(classes, 0) != reference)[reference > 0].mean())


def figures(case: Case, result: beliefmap.Result) -> dict[str, float]:
    """In percent. AURC is the mean error as pixels are accepted, surest first; ECE is over ten bins of confidence."""
    reference = case.reference()
    scored = np.random.default_rng(0).permutation(np.flatnonzero(reference))  # so that ties fall in no order
    truth = reference.flat[scored]
    classes, confidence, doubt = (a.filled(0).flat[scored] for a in (result.classes, result.confidence, result.doubt))
    wrong = classes != truth
    found = {
        "error": wrong.mean(),
        "f1": f1_score(truth, classes, labels=np.unique(truth), average="macro"),
        "aurc": np.mean(wrong[np.argsort(-confidence, kind="stable")].cumsum() / (np.arange(len(wrong)) + 1)),
        "ece": abs(np.bincount(np.digitize(confidence, np.arange(1, 10) / 10), 1 - wrong - confidence)).sum()
        / len(wrong),
        "accepted": (doubt == 1).mean(),
        "their error": wrong[doubt == 1].mean(),
    }
    return {name: 100 * float(value) for name, value in found.items()}


def forest_error(case: Case) -> float:
    bands = case.bands()
    rows = np.nan_to_num(bands.reshape(len(bands), -1).T)
    return error(case, case.forest(bands).set_params(n_jobs=-1).predict(rows).reshape(bands.shape[1:]))


def withheld_class(case: Case) -> float:
    """Leave out each class that covers 5 % of the reference: the mean AUROC with which ignorance finds it."""
    reference, areas = case.reference(), []
    truth = reference[reference > 0]
    for code in np.flatnonzero(np.bincount(truth) >= 0.05 * len(truth)):
        ignorance = beliefmap.map(**case.keywords, ignore=[code]).ignorance.filled(0)[reference > 0]
        areas.append(roc_auc_score(truth == code, ignorance))
    return 100 * float(np.mean(areas))


def without(model: Model, prefixes: list[str]) -> Model | None:
    """The model with some sources' weight shared out among the others; None if it has none of them."""
    dropped = np.array([s["name"].startswith(tuple(prefixes)) for s in model.record["validation"]["sources"]])
    weights = model.method.weights
    kept = np.where(dropped, 0, weights.exponents)
    weights = replace(weights, exponents=kept * weights.exponents.sum() / kept.sum())
    return replace(model, method=replace(model.method, weights=weights)) if dropped.any() else None


def column(case: Case) -> Iterator[tuple[str, str]]:
    rivals = json.loads(path.read_text()) if (path := case.folder / "rivals.json").exists() else {}
    best = rivals.get("best", {}) | ({"withheld": max(rivals["unknown"].values())} if "unknown" in rivals else {})
    model = beliefmap.train(**case.keywords)

    def classify(model: Model, **options: str) -> beliefmap.Result:
        return beliefmap.classify(model, case.images, dem=case.dem, **options)

    ours = figures(case, classify(model)) | {"withheld": withheld_class(case)}
    yield "plain forest's error", f"{forest_error(case):.1f}"
    for name, value in ours.items():
        yield name, f"{value:.1f}" + (f" ({best[name]:.1f})" if name in best else "")
    for name, prefixes in GROUPS.items():
        lesser = without(model, prefixes)
        yield f"without {name}", f"{error(case, classify(lesser).classes) - ours['error']:+z.1f}" if lesser else ""
    yield "with equal shares", f"{error(case, classify(model, shares='equal').classes) - ours['error']:+z.1f}"


if __name__ == "__main__":
    cases = Case.read_all(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
    columns = [dict(column(case)) for case in cases]
    print("| |", " | ".join(case.folder.name for case in cases), "|\n" + "|---" * (len(cases) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(cells[name] for cells in columns), "|")
