"""Telling the user what was assumed and how far the work has come.

Notes go to the `beliefmap` logger at level INFO, and into the report of the run that made them.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

logger = logging.getLogger("beliefmap")
_notebook: ContextVar[list[str] | None] = ContextVar("notebook", default=None)


def note(text: str) -> None:
    """Say, once a run, that something was assumed, repaired or left out."""
    notebook = _notebook.get()
    if notebook is not None:
        if text in notebook:
            return
        notebook.append(text)
    logger.info(text)


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Gather the notes made inside the block. Nested blocks share one list."""
    outer = _notebook.get()
    notebook = [] if outer is None else outer
    token = _notebook.set(notebook)
    try:
        yield notebook
    finally:
        _notebook.reset(token)


@contextmanager
def silence() -> Iterator[None]:
    """Print no notes inside the block."""
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def track(items: Iterable[T], total: int, description: str) -> Iterator[T]:
    """Yield `items`, with a progress bar on standard error if that is a terminal or a notebook."""
    from rich.console import Console
    from rich.progress import track as with_bar

    console = Console(stderr=True)
    watched = console.is_terminal or console.is_jupyter
    yield from with_bar(items, description, total, console=console, transient=True) if watched else items
