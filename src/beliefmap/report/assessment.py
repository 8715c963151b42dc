"""What `assess` found, as tables and as JSON."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beliefmap.report.text import Table, count, decimal, hectares, percent
from beliefmap.validation.estimates import Figure


@dataclass(frozen=True)
class ClassAssessment:
    """One class's figures. A class that only the reference has, and only by name, has no code."""

    code: int | None
    name: str
    area_ha: Figure
    share: Figure
    users_accuracy: Figure
    producers_accuracy: Figure
    f1: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Assessment:
    """A map's accuracy and areas. Undecided pixels count towards no accuracy.

    `confusion` counts samples by their class on the map (rows) and in the reference (columns), and `undecided`
    is the further row of those that the map gives no class.
    """

    design: str | None
    overall_accuracy: Figure
    classes: list[ClassAssessment]
    confusion: NDArray[np.int64]
    undecided: NDArray[np.int64]
    notes: list[str]

    @property
    def macro_f1(self) -> float | None:
        """The mean F1 of the classes that occur among the samples."""
        scores = [entry.f1 for entry in self.classes if entry.f1 is not None]
        return sum(scores) / len(scores) if scores else None

    def to_dict(self) -> dict[str, Any]:
        """What `assess --json` prints. Every list runs in the order of `classes`."""
        classes = [asdict(entry) for entry in self.classes]
        apart = {key: [entry.pop(key) for entry in classes] for key in ("share", "f1")}
        return {
            "overall_accuracy": asdict(self.overall_accuracy),
            "classes": classes,
            **apart,
            "macro_f1": self.macro_f1,
            "confusion": self.confusion.tolist(),
            "undecided": self.undecided.tolist(),
            "design": self.design,
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        return "\n\n".join(map(str, (self._confusion_table(), self._class_table(), self.summary)))

    def _confusion_table(self) -> Table:
        names = [entry.name for entry in self.classes]
        rows = [*names, "(undecided)"] if self.undecided.any() else names
        counts = np.vstack([self.confusion, self.undecided])[: len(rows)]
        return Table.of_confusion("Confusion (rows: the map; columns: the reference)", rows, names, counts)

    def _class_table(self) -> Table:
        whole = sum(entry.area_ha.value or 0 for entry in self.classes)
        size = ("Estimated " if self.design else "Mapped ") + ("area, ha" if whole else "share")
        rows = [
            (
                entry.name,
                _shown(entry.users_accuracy, percent),
                _shown(entry.producers_accuracy, percent),
                decimal(entry.f1),
                _shown(entry.area_ha, partial(hectares, whole=whole)) if whole else _shown(entry.share, percent),
            )
            for entry in self.classes
        ]
        return Table("Accuracy and area", ("Class", "User's", "Producer's", "F1", size), rows)

    @property
    def summary(self) -> str:
        decided, undecided = int(self.confusion.sum()), int(self.undecided.sum())
        overall = _shown(self.overall_accuracy, percent)
        lines = [f"Overall accuracy {overall} on {count(decided)} samples; mean F1 {decimal(self.macro_f1)}."]
        if undecided:
            share = percent(undecided / (decided + undecided))
            lines.append(f"Another {count(undecided)} samples ({share}) are undecided, and count towards no accuracy.")
        if self.design:
            lines.append("Margins are 95 % intervals, for a random sample stratified by the map's classes.")
        else:
            lines.append("Areas carry the map's errors. To correct them, use a random sample and --design stratified.")
        return "\n".join(lines)


def _shown(figure: Figure, text: Callable[[float | None], str]) -> str:
    if figure.half_width is None:
        return text(figure.value)
    return f"{text(figure.value).removesuffix(' %')} ± {text(figure.half_width)}"
