"""How often a label map is right, from the confusion matrix that Orfeo ToolBox writes."""

from pathlib import Path

import numpy as np

from beliefmap.errors import InputError
from beliefmap.notes import note

RATES = ("precision", "recall", "accuracy", "kappa")
_HEADERS = ("#Reference labels (rows)", "#Produced labels (columns)")


def read_rates(path: Path, rate: str) -> dict[int, float]:
    """For each label in the file, its own precision or recall, or the whole map's accuracy or kappa."""
    reference, produced, counts = _read(path)
    # As in Orfeo ToolBox, a label that the reference lacks is left out of the matrix, and never trusted.
    matrix = np.zeros((len(reference), len(reference)))
    for label, column in zip(produced, counts.T, strict=True):
        if label in reference:
            matrix[:, reference.index(label)] = column
    if not matrix.any():
        raise InputError(f"{path} counts no pixel of its reference labels.")

    right, rows, columns, total = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0), matrix.sum()
    accuracy, chance = right.sum() / total, rows @ columns / total**2
    with np.errstate(invalid="ignore", divide="ignore"):
        kappa = np.maximum((accuracy - chance) / (1 - chance), 0)
        rates = {"precision": right / columns, "recall": right / rows, "accuracy": accuracy, "kappa": kappa}[rate]
    rates = np.broadcast_to(rates, len(reference))
    if unknown := [str(label) for label, value in zip(reference, rates, strict=True) if np.isnan(value)]:
        note(f"{path.name} gives no {rate} for {', '.join(unknown)}: using the map's accuracy, {accuracy:.3f}.")
    known = np.where(np.isnan(rates), accuracy, rates)
    return dict.fromkeys(produced, 0.0) | dict(zip(reference, known.tolist(), strict=True))


def _read(path: Path) -> tuple[list[int], list[int], np.typing.NDArray[np.float64]]:
    lines = [line for line in path.read_text("utf-8-sig", errors="replace").splitlines() if line.strip(", \t")]
    if tuple(line.partition(":")[0].strip() for line in lines[:2]) != _HEADERS:
        raise InputError(
            f"{path} is not a confusion matrix from Orfeo ToolBox. It must start with the lines "
            f"'{_HEADERS[0]}:1,2,3' and '{_HEADERS[1]}:1,2,3'."
        )
    try:
        reference, produced, *rows = ([int(cell) for cell in line.split(":")[-1].split(",")] for line in lines)
    except ValueError as error:
        raise InputError(f"{path} must hold whole numbers separated by commas: {error}.") from error
    if len(rows) != len(reference) or any(len(row) != len(produced) or min(row) < 0 for row in rows):
        raise InputError(f"{path} must have {len(reference)} rows of {len(produced)} counts, as its labels say.")
    if len(set(reference)) < len(reference) or len(set(produced)) < len(produced):
        raise InputError(f"{path} lists a label twice.")
    return reference, produced, np.array(rows, np.float64)
