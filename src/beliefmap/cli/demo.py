"""`beliefmap demo`."""

from pathlib import Path

from beliefmap.cli import options
from beliefmap.cli.printing import print_result

EXAMPLE = "beliefmap demo -o first-map"


def command(output: options.Folder = Path("beliefmap-demo"), overwrite: options.Overwrite = False) -> None:
    """Map a small Landsat scene that comes with beliefmap."""
    from beliefmap.api.demo import demo

    result, assessment = demo(output, overwrite=overwrite)
    print(assessment.summary, end="\n\n")
    print_result(result)
