"""Does labelling the doubtful places beat labelling at random? python -m benchmarks.labelling FOLDER

Each scene gets 40 more sites, in two rounds, labelled from its reference: at the places that `sample --doubtful`
suggests, or at random ones (the mean of two draws). FOLDER is as for `benchmarks.accuracy`.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
from pyogrio import raw

import beliefmap
from beliefmap.geo.scene import open_scene
from beliefmap.geo.vectors import read_vectors
from benchmarks.cases import Case

ROUNDS, PLACES, REACH = 2, 20, 2


def relabelled(case: Case, start: beliefmap.Result, folder: Path, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The final classes, and the pixels that were labelled on the way. Without a seed, doubt picks the places."""
    grid, reference, random = open_scene(case.images).grid, case.reference(), np.random.default_rng(seed)
    sites = read_vectors(case.labels, grid)
    shapes, codes, used = list(sites.shapes), list(sites.fields[case.field]), np.zeros(reference.shape, bool)
    result = start
    for _ in range(ROUNDS):
        if seed is None:
            points = beliefmap.sample(result, doubtful=3 * PLACES)  # spares, since some have no reference
            places = [grid.locate(x, y) for x, y in zip(points.x, points.y, strict=True)]
        else:
            places = random.permutation(np.argwhere(reference > 0))[:PLACES]
        for row, col in [(row, col) for row, col in places if reference[row, col]][:PLACES]:
            site = np.zeros_like(used)
            site[max(row - REACH, 0) : row + REACH + 1, max(col - REACH, 0) : col + REACH + 1] = True
            site &= reference == reference[row, col]
            shapes.append(shapely.multipoints(np.column_stack(grid.centres(*site.nonzero()))))
            codes.append(reference[row, col])
            used |= site
        path, crs = folder / "sites.gpkg", grid.crs.to_wkt() if grid.crs else 'LOCAL_CS["Undefined Cartesian SRS"]'
        path.unlink(missing_ok=True)
        raw.write(path, shapely.to_wkb(shapes), [np.array(codes, int)], [case.field], crs=crs, geometry_type="Unknown")
        result = beliefmap.map(**case.keywords | {"labels": path})
    return result.classes.filled(0), used


if __name__ == "__main__":
    cases = Case.read_all(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
    print("| Error, % | At first | With doubtful places | With random places |\n|---|---|---|---|")
    for case in cases:
        start, reference = beliefmap.map(**case.keywords), case.reference()
        with TemporaryDirectory() as temporary:
            maps, used = zip(*(relabelled(case, start, Path(temporary), seed) for seed in (None, 0, 1)), strict=True)
        scored = (reference > 0) & ~np.any(used, axis=0)
        first, doubtful, *random = (100 * (m != reference)[scored].mean() for m in (start.classes.filled(0), *maps))
        print(f"| {case.folder.name} | {first:.1f} | {doubtful:.1f} | {np.mean(random):.1f} |", flush=True)
