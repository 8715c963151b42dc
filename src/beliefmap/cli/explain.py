"""`beliefmap explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from beliefmap.cli import options
from beliefmap.cli.printing import print_findings

EXAMPLE = "beliefmap explain cover --at 638000 221000"


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="A result of `map` or `classify`.")],
    at: Annotated[tuple[float, float], Option(metavar="X Y", help="The place, in the map's coordinates.")],
    lonlat: Annotated[bool, Option("--lonlat", help="X and Y are longitude and latitude.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show why one pixel got its class."""
    from beliefmap.api.explain import explain

    print_findings(explain(folder, at, lonlat=lonlat), as_json)
