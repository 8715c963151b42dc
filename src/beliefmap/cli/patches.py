"""`beliefmap patches`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from beliefmap.cli import options
from beliefmap.cli.printing import print_findings

EXAMPLE = "beliefmap patches photos/train photos/test --method jia-li -o verdicts.csv"


def command(
    train_dir: Annotated[Path, Argument(metavar="TRAIN_DIR", help="A folder of patches for each class.")],
    test_dir: Annotated[Path, Argument(metavar="TEST_DIR", help="The same, or just patches to classify.")],
    method: Annotated[str, Option(metavar="NAME", help="fusion, jia-li or zheng.")] = "fusion",
    fractal: Annotated[str, Option(metavar="brownian|boxes", help="jia-li: the fractal estimator.")] = "brownian",
    solver: Annotated[str, Option(metavar="genetic|least-squares", help="zheng: the field's solver.")] = "genetic",
    signs: Annotated[str, Option(metavar="stable|literal", help="zheng: literal needs all 24 to match.")] = "stable",
    lead: Annotated[float, Option(metavar="T1", help="Accept a class that leads by more than this.")] = 0.1,
    ignorance: Annotated[float, Option(metavar="T2", help="Accept only if the ignorance is below this.")] = 0.3,
    seed: options.Seed = 0,
    output: Annotated[
        Path | None, Option("--output", "-o", "--csv", metavar="FILE", help="Write each patch's evidence as CSV.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Give one class to each of a folder of small images, and score the result."""
    arguments = options.for_api(locals())
    from beliefmap.api.patches import patches

    print_findings(patches(**arguments), as_json)
