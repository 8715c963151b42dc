"""Dempster's rule beside pybelief, and `fuse` beside Orfeo ToolBox (Debian's otb-bin and libotb-apps)."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pybelief import MassFunction

from beliefmap.evidence import Mass, combine
from benchmarks.cases import field, write_mosaic
from benchmarks.timing import BELIEFMAP, Row, time_call, time_program

CLASSES, SIDE = 6, 4096


def rows(folder: Path) -> Iterator[Row]:
    random, frame = np.random.default_rng(0), list("abcdef")
    first, second = (Mass(random.dirichlet(np.ones(CLASSES + 1), 10**6).T.copy()) for _ in range(2))
    ours = 1 / time_call(lambda: combine(first, second)).cpu
    focal = [*(1 << index for index in range(CLASSES)), 2**CLASSES - 1]
    pairs = [
        [MassFunction(frame, dict(zip(focal, mass.values[:, i], strict=True))) for mass in (first, second)]
        for i in range(5000)
    ]
    theirs = len(pairs) / 1e6 / time_call(lambda: [a.combine_dempster(b) for a, b in pairs]).cpu
    yield Row(
        "Dempster's rule, 6 classes", "pybelief", ours / theirs, 200, detail=f"{ours:.0f} / {theirs:.3f} M pairs/s"
    )

    maps, matrices = zip(*(_label_map(folder, number) for number in range(3)), strict=True)
    options = [word for matrix in matrices for word in ("--confusion", matrix)]
    fused = time_program([*BELIEFMAP, "fuse", *maps, *options, "-o", folder / "fused", "--overwrite"], 2)
    method = ["-method", "dempstershafer", "-method.dempstershafer.cmfl", *matrices]
    orfeo = time_program(["otbcli_FusionOfClassifications", "-il", *maps, *method, "-out", folder / "otb.tif"], 2)
    yield Row(
        f"`fuse`, three label maps of {SIDE}²",
        "Orfeo ToolBox",
        orfeo.cpu / fused.cpu,
        1,
        detail=f"{fused} / {orfeo.cpu:.1f} s",
    )


def _label_map(folder: Path, number: int) -> tuple[Path, Path]:
    """One map of a landscape, with its own errors in blotches, and its confusion matrix."""
    random = np.random.default_rng(number + 1)
    truth = np.floor(3 * field(1024, 40, np.random.default_rng(0))).astype(int) % CLASSES
    labels = np.where(field(1024, 3, random) > 0.5, np.floor(6 * field(1024, 6, random)).astype(int) % CLASSES, truth)
    counts = np.bincount((truth * CLASSES + labels).ravel()).reshape(CLASSES, CLASSES)
    codes = ",".join(str(code + 1) for code in range(CLASSES))
    header = f"Reference labels (rows):{codes}\nProduced labels (columns):{codes}"
    np.savetxt(folder / f"matrix{number}.csv", counts, "%d", ",", header=header, comments="#")
    return write_mosaic(folder / f"map{number}.tif", np.uint8(labels[None] + 1), SIDE), folder / f"matrix{number}.csv"
