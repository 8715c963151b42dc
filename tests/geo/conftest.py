import pytest

from beliefmap.notes import collect_notes


@pytest.fixture
def said():
    """A function that gives all notes so far, as one text."""
    with collect_notes() as notes:
        yield lambda: "\n".join(notes)
