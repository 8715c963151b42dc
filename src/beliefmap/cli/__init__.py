"""The `beliefmap` command. Each module here is one subcommand, and imports its heavy parts only when it runs."""

import logging
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

import beliefmap
from beliefmap.errors import InputError
from beliefmap.notes import collect_notes, logger

COMMANDS = ("demo", "map", "train", "classify", "explain", "assess", "sample", "texture", "fuse", "patches")

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for name in COMMANDS:
    module = import_module(f"{__name__}.{name}")
    app.command(name, epilog=f"\b\nExample:\n  {module.EXAMPLE}", no_args_is_help=name != "demo")(module.command)


def _print_version(asked: bool) -> None:
    if asked:
        print(beliefmap.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Land-cover maps that say how far to trust each pixel. Start with: beliefmap demo"""


def main(arguments: list[str] | None = None) -> None:
    """Run the command and exit: with 0, or with 2 and a short message for a mistake or a damaged file."""
    if isinstance(sys.stdout, TextIOWrapper):  # a class may be named in a script that the console cannot print
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler(sys.stderr)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with collect_notes():
            app(arguments, prog_name="beliefmap")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("Error: out of memory. Try fewer --workers, or a smaller --tile.", file=sys.stderr)
        sys.exit(2)
    finally:
        logger.removeHandler(handler)
