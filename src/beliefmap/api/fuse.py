"""Combining other tools' maps by Dempster's rule."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from beliefmap import evidence
from beliefmap.api.publish import Arrays, check_folder, publish
from beliefmap.api.result import Result, class_file
from beliefmap.errors import InputError
from beliefmap.evidence import Judgement, Mass
from beliefmap.geo.files import bounded_cache, existing
from beliefmap.geo.grid import Window
from beliefmap.geo.legend import Legend
from beliefmap.geo.maps import LabelMap, ProbabilityMap, open_maps
from beliefmap.geo.rasters import RasterLike
from beliefmap.geo.staging import PathLike
from beliefmap.geo.tables import listed
from beliefmap.notes import collect_notes, note
from beliefmap.report.provenance import describe_input
from beliefmap.report.record import Record
from beliefmap.sources.votes import Voter, judge_votes
from beliefmap.tiling import Sweep
from beliefmap.validation.orfeo import RATES, read_rates

PLAIN_VOTE = 0.8  # the mass of a vote from a map of unknown quality. Any value below 1 gives the same classes.


def fuse(
    maps: Sequence[RasterLike],
    *,
    confusion: Sequence[PathLike] = (),
    rate: str = "precision",
    ignore: Iterable[object] = (),
    legend: PathLike | None = None,
    probabilities: bool = False,
    output: PathLike | None = None,
    workers: int | None = None,
    tile: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Result:
    """Fuse results, label maps, or rasters with one probability band a class, that share a grid.

    `confusion` holds Orfeo ToolBox's matrix for each label map, in order, and `rate` says which of its figures
    weighs a vote. Without matrices, the majority wins. `ignore` lists labels that mean no data.
    """
    if isinstance(maps, str | os.PathLike) or len(maps) < 2:
        raise InputError("Give two or more maps to fuse.")
    if rate not in RATES:
        raise InputError(f"There is no rate {rate!r}. Choose from: {', '.join(RATES)}.")
    if isinstance(confusion, str | os.PathLike):
        raise InputError("`confusion` takes a list, with one file for each label map.")
    if rate != "precision" and not confusion:
        raise InputError("--rate chooses a figure of the confusion matrices. Give one --confusion for each label map.")
    if tables := [path for path in maps if isinstance(path, str | os.PathLike) and Path(path).suffix == ".csv"]:
        raise InputError(f"{tables[0]} is not a map. Write --confusion before each matrix.")
    maps = [class_file(source) for source in maps]
    sweep = Sweep(workers, tile, scheduler)
    matrices = [existing(path, "confusion") for path in confusion]
    check_folder(output, overwrite, [path for path in (*maps, *matrices) if isinstance(path, str | os.PathLike)])

    with collect_notes(), bounded_cache():
        rates = [read_rates(path, rate) for path in matrices]
        classes, opened = open_maps(maps, ignore, [set(known) for known in rates])
        labelled = [one for one in opened if isinstance(one, LabelMap)]
        fusion = _Fusion(
            labelled,
            _voters(labelled, classes, matrices, rates),
            [one for one in opened if isinstance(one, ProbabilityMap)],
            probabilities,
        )
        record: Record = {
            "method": "fuse",
            "inputs": [
                *(describe_input("map", one.raster.paths, one.raster.title) for one in opened),
                *(describe_input("confusion", [path]) for path in matrices),
            ],
            "settings": {"rate": rate} if matrices else {},
        }
        planes = len(classes) * (len(maps) + 4 if fusion.probability_maps else 2 * probabilities)
        return publish(
            output,
            opened[0].raster.grid,
            classes if legend is None else classes.restyled(legend),
            fusion,
            record,
            sweep=sweep,
            halo=0,
            bytes_per_pixel=96 + 16 * len(maps) + 4 * planes,
            probabilities=probabilities,
            overwrite=overwrite,
        )


def _voters(
    maps: Sequence[LabelMap], legend: Legend, matrices: Sequence[Path], rates: Sequence[dict[int, float]]
) -> list[Voter]:
    if not matrices:
        if maps:
            note(f"With no --confusion, each label map gives {PLAIN_VOTE} to its class and the rest to ignorance.")
        return [Voter(np.full(len(legend), PLAIN_VOTE), np.zeros(len(legend)))] * len(maps)
    voters = []
    for one, path, known in zip(maps, matrices, rates, strict=True):
        if unknown := [code for code in one.source.legend.codes if code not in known]:
            raise InputError(
                f"{one.raster.title} has the labels {listed(unknown)}, but {path.name} only {listed(known)}. Give the "
                "--confusion files in the order of the maps, and --ignore any label that is no class."
            )
        support = np.array([known.get(code, 0.0) for code in legend.codes])
        voters.append(Voter(support, 1 - support))
    return voters


@dataclass(frozen=True)
class _Fusion:
    """The work on one tile."""

    label_maps: Sequence[LabelMap]
    voters: Sequence[Voter]
    probability_maps: Sequence[ProbabilityMap]
    probabilities: bool

    def __call__(self, window: Window) -> list[tuple[Window, Judgement, Arrays]]:
        return [(window, self._judge(window), {})]

    def _judge(self, window: Window) -> Judgement:
        votes = [one.read(window) for one in self.label_maps]
        if not self.probability_maps:
            return judge_votes(self.voters, votes, self.probabilities)
        masses = [Mass.from_scores(one.read(window)) for one in self.probability_maps]
        masses += [voter.contour(vote) for voter, vote in zip(self.voters, votes, strict=True)]
        fused, _ = evidence.combine(*masses)
        silent = np.logical_and.reduce([mass.ignorance == 1 for mass in masses])
        np.copyto(fused.values, np.nan, where=silent)
        return evidence.judge(fused, evidence.pairwise_conflict(masses))
