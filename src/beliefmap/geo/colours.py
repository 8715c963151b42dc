"""Colours for classes: what their names suggest, and otherwise as distinct as they can be."""

import re
from collections.abc import Sequence

import numpy as np

# The first pattern that starts a word of the name wins, so "forested wetland" is wetland.
SUGGESTED = {
    r"wetland|marsh|swamp|bog\b|fen\b|mangrove|reed|peat": "#5fb0a5",
    r"water|lake|river|sea\b|ocean|pond|reservoir|stream|wasser|eau\b|agua|água|вод|水": "#2f6fc1",
    r"snow|ice\b|glacier": "#e4f1f7",
    r"cloud": "#f4f4f4",
    r"shadow|burn": "#3b3440",
    r"road|street|highway|asphalt|rail|paved": "#6b6b6b",
    r"urban|buil[dt]|develop|residen|settle|village|city|town|industr|commerc|imperv|roof|hous|artific": "#d1432f",
    r"conifer|evergreen|pine|spruce": "#17552e",
    r"shrub|scrub|bush|heath": "#a3a04a",
    r"forest|wood|tree|decid|broadlea|wald|forêt|bosque|floresta|лес|森": "#2b7f3b",
    r"grass|pasture|meadow|herb|hay|lawn|prairie|savann|range": "#a6d46a",
    r"crop|agri|farm|cultiv|arable|corn|maize|wheat|soy|rice|field|orchard|vine": "#e8c547",
    r"veg|green": "#58a84b",
    r"sand|beach|dune|desert|sediment": "#eadbb0",
    r"bare|barren|soil|rock|land\b|clear|fallow|dry": "#b8946a",
}
DISTINCT = 70  # in the units of _distances: the least that tells two patches of a map apart
_TAKEN_BY_MAPS = "#000000", "#ffffff"


def parse_colour(text: str) -> str | None:
    """ "#rrggbb" for a hexadecimal colour, or None."""
    found = re.fullmatch(r"#([0-9a-f]{6})", text.strip().lower())
    return found[0] if found else None


def hex_colour(red: float, green: float, blue: float) -> str:
    return f"#{int(red):02x}{int(green):02x}{int(blue):02x}"


def choose_colours(names: Sequence[str], given: Sequence[str | None]) -> tuple[str, ...]:
    """Fill the gaps in `given`. Classes that suggest one colour get the nearest shades that are still distinct."""
    colours = list(given)
    choices = np.mgrid[15:256:16, 15:256:16, 15:256:16].reshape(3, -1).T
    room = np.min([_distances(choices, colour) for colour in (*_TAKEN_BY_MAPS, *filter(None, given))], axis=0)
    wishes = [_suggestion(name) for name in names]
    # The first class of each kind goes first, so that no one's second shade takes its place.
    for index in sorted(range(len(names)), key=lambda i: (wishes[i] is None, wishes[i] in wishes[:i])):
        if colours[index]:
            continue
        wish = wishes[index]
        if wish is None or room.max() < DISTINCT:
            muted = 1 - np.ptp(choices, axis=1) / 600  # of two equally distinct colours, take the calmer
            wish = hex_colour(*choices[(room * muted).argmax()])
        elif wish in colours:
            wish = hex_colour(*choices[np.where(room >= DISTINCT, _distances(choices, wish), np.inf).argmin()])
        colours[index] = wish
        room = np.minimum(room, _distances(choices, wish))
    return tuple(map(str, colours))


def _suggestion(name: str) -> str | None:
    words = name.casefold().replace("_", " ")
    if re.match(r"(non?|not)\b", words):
        return None
    return next((colour for pattern, colour in SUGGESTED.items() if re.search(rf"\b({pattern})", words)), None)


def _distances(choices: np.ndarray, colour: str) -> np.ndarray:
    """√(2 ΔR² + 4 ΔG² + 3 ΔB²), a cheap stand-in for how different colours look."""
    return np.asarray(np.sqrt(((choices - list(bytes.fromhex(colour[1:]))) ** 2 * [2, 4, 3]).sum(axis=1)))
