"""`beliefmap.patches`: learn from one folder of patches, then classify and score another."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from beliefmap.api.estimator import PatchClassifier
from beliefmap.compiled import Booleans, Integers
from beliefmap.errors import InputError
from beliefmap.evidence import UNDECIDED, DecisionRules, Doubt, Judgement, Mass, judge
from beliefmap.geo.patches import find_patches
from beliefmap.geo.staging import PathLike, check_output, staged_file
from beliefmap.model.patches import Evidence
from beliefmap.notes import collect_notes, note
from beliefmap.report.record import MEASURES
from beliefmap.report.text import Table, percent

UNLABELLED = -1


def patches(
    train_dir: PathLike,
    test_dir: PathLike,
    *,
    output: PathLike | None = None,
    overwrite: bool = False,
    method: str = "fusion",
    fractal: str = "brownian",
    solver: str = "genetic",
    signs: str = "stable",
    lead: float = DecisionRules.lead,
    ignorance: float = DecisionRules.ignorance,
    seed: int = 0,
) -> "PatchResult":
    """Classify the patches in `test_dir`, having learned from `train_dir`, which has a folder for each class.

    Test patches in class folders are scored too. `output` is a CSV file with one row a patch. The other
    keywords are those of `PatchClassifier`.
    """
    train_dir, test_dir = Path(train_dir), Path(test_dir)
    with collect_notes():
        examples, tests = _examples(train_dir), find_patches(test_dir)
        names = sorted(set(examples.values()))
        truth = _true_classes(tests, names)
        if output is not None:
            check_output(output, overwrite, [*examples, *tests])
        classifier = PatchClassifier(
            method, fractal=fractal, solver=solver, signs=signs, lead=lead, ignorance=ignorance, seed=seed
        )
        classifier.fit(list(examples), list(examples.values()))
        files = [file.relative_to(test_dir).as_posix() for file in tests]
        result = PatchResult(classifier, files, truth, classifier.evidence(list(tests)))
    if output is not None:
        with staged_file(output, overwrite) as path:
            result.write_csv(path)
    return result


@dataclass(frozen=True)
class PatchResult:
    """The test patches, their true classes (-1 where not known) and the evidence on each."""

    classifier: PatchClassifier
    files: list[str]
    truth: Integers
    evidence: Evidence

    @property
    def names(self) -> list[str]:
        return [str(name) for name in self.classifier.classes_]

    @cached_property
    def judgement(self) -> Judgement:
        """The method's own answer: `jia-li` leaves undecided what its rules reject, and the others choose."""
        forced = self.classifier.method != "jia-li"
        return judge(self.evidence.fused, self.evidence.conflict, self.classifier.rules, forced=forced)

    @property
    def accuracy(self) -> float | None:
        """The share of the labelled patches that are right, an undecided one being wrong. None without labels."""
        return self._share(self.judgement.classes == self.truth)

    @property
    def confusion(self) -> Integers:
        """Counts by true class (rows) and class given (columns), with a last column for the undecided."""
        labelled = self.truth != UNLABELLED
        counts = np.zeros((len(self.names), len(self.names) + 1), np.int64)
        np.add.at(counts, (self.truth[labelled], self.judgement.classes[labelled]), 1)
        return counts

    def scores(self) -> list[dict[str, Any]]:
        """For each source alone and then all fused: the accuracy by forced choice, and the outcome under the rules."""
        masses = self.evidence.sources | {"fused" if self.evidence.sources else "signs": self.evidence.fused}
        return [{"name": name, **self._score(mass, self.classifier.rules)} for name, mass in masses.items()]

    def records(self) -> Iterator[dict[str, Any]]:
        """What is said of each patch. The measures, each source's among them, are those of its best class."""
        names, fused, judgement = self.names, self.evidence.fused, self.judgement
        for index, (file, true, given) in enumerate(zip(self.files, self.truth, judgement.classes, strict=True)):
            masses = fused.singletons[:, index]
            best = masses.argmax()
            record = {
                "file": file,
                "label": None if true == UNLABELLED else names[true],
                "class": None if given == UNDECIDED else names[given],
                "verdict": Doubt(judgement.doubt[index]).name.lower(),
            }
            figures = {measure: getattr(judgement, measure)[index] for measure in MEASURES}
            figures |= {f"m({name})": mass for name, mass in zip(names, masses, strict=True)}
            for source, mass in self.evidence.sources.items():
                alone = Mass(mass.values[:, index])
                figures |= {f"{source} belief": alone.belief[best], f"{source} plausibility": alone.plausibility[best]}
            yield record | {name: round(float(value), 6) for name, value in figures.items()}

    def to_dict(self) -> dict[str, Any]:
        labelled = self.accuracy is not None
        return {
            "method": self.classifier.method,
            "classes": self.names,
            "accuracy": self.accuracy,
            "undecided": float(np.mean(self.judgement.classes == UNDECIDED)),
            "sources": self.scores() if labelled else None,
            "confusion": self.confusion.tolist() if labelled else None,
            "patches": list(self.records()),
        }

    def __str__(self) -> str:
        unlabelled = [
            (record["file"], record["class"] or "undecided", percent(record["confidence"]), record["verdict"])
            for record in self.records()
            if record["label"] is None
        ]
        parts: list[Table | str] = []
        if unlabelled:
            parts.append(Table("Patches", ("patch", "class", "confidence", "verdict"), unlabelled))
        if self.accuracy is not None:
            columns, given = ("forced", "right", "wrong", "undecided"), [*self.names, "undecided"]
            scores = [(score["name"], *(percent(score[column]) for column in columns)) for score in self.scores()]
            parts += [
                Table(
                    "Accuracy by forced choice, and the outcome under the decision rules", ("source", *columns), scores
                ),
                Table.of_confusion(
                    "Confusion (rows: true class; columns: class given)", self.names, given, self.confusion
                ),
                f"Accuracy: {percent(self.accuracy)} of {self.confusion.sum()} patches",
            ]
        return "\n\n".join(map(str, parts))

    __repr__ = __str__

    def write_csv(self, path: Path) -> None:
        records = list(self.records())
        with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
            writer = csv.writer(file)
            writer.writerow(records[0])
            writer.writerows(map(_inert, record.values()) for record in records)

    def _score(self, mass: Mass, rules: DecisionRules) -> dict[str, float | None]:
        chosen, ruled = judge(mass).classes, judge(mass, rules=rules, forced=False).classes
        return {
            "forced": self._share(chosen == self.truth),
            "right": self._share(ruled == self.truth),
            "wrong": self._share((ruled != self.truth) & (ruled != UNDECIDED)),
            "undecided": self._share(ruled == UNDECIDED),
        }

    def _share(self, holds: Booleans) -> float | None:
        labelled = self.truth != UNLABELLED
        return float(holds[labelled].mean()) if labelled.any() else None


def _examples(folder: Path) -> dict[Path, str]:
    found = find_patches(folder)
    examples = {file: name for file, name in found.items() if name is not None}
    if not examples:
        raise InputError(f"{folder} has no class folders. Put each class's patches in a folder named after it.")
    if len(examples) < len(found):
        note(f"Images outside the class folders of {folder} are skipped: {len(found) - len(examples)}.")
    return examples


def _true_classes(tests: dict[Path, str | None], names: list[str]) -> Integers:
    for file, name in tests.items():
        if name is not None and name not in names:
            raise InputError(
                f"{file} is in the class folder {name!r}, which the training set lacks: it has {', '.join(names)}. "
                "Rename the folder, or give it as TEST_DIR to classify its patches."
            )
    truth = np.array([UNLABELLED if name is None else names.index(name) for name in tests.values()])
    if 0 < (loose := np.sum(truth == UNLABELLED)) < len(truth):
        note(f"Test patches outside the class folders are classified but not scored: {loose}.")
    return truth


def _inert(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe goes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
