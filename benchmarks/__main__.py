"""Time every feature beside its peer. Needs GRASS and Orfeo ToolBox, and a computer with nothing else to do."""

import sys
from argparse import ArgumentParser
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import combining, genetic, mapping, texture, variety
from benchmarks.cases import Case, synthetic
from benchmarks.timing import print_rows

parser = ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("scene", nargs="?", type=Path, help="an RGB scene's folder, with case.json; synthetic by default")
parser.add_argument("--only", nargs="+", help="texture, genetic, combining, mapping, start-up or variety")
options = parser.parse_args()

with TemporaryDirectory() as temporary:
    folder = Path(temporary)
    case = Case.read(options.scene.absolute()) if options.scene else synthetic(folder / "scene")
    parts = {
        "texture": texture.rows(),
        "genetic": genetic.rows(),
        "combining": combining.rows(folder),
        "mapping": mapping.rows(case, folder),
        "start-up": mapping.start_up_rows(folder),
    }
    chosen = options.only or [*parts, "variety"]
    timed = [rows for name, rows in parts.items() if name in chosen]
    all_hold = not timed or print_rows(chain(*timed))
    if "variety" in chosen:
        (folder / "variety").mkdir()
        print()
        for line in variety.lines(folder / "variety"):
            print(line, flush=True)
sys.exit(not all_hold)
