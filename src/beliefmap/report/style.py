"""What each layer means and how it is coloured, in the report and in plots alike."""

from typing import NamedTuple

from beliefmap.report.record import Record

UNDECIDED_COLOUR = "#808080"


class Verdict(NamedTuple):
    name: str
    colour: str
    meaning: str


DOUBTS = (  # In the order of their codes, from 1.
    Verdict("accepted", "#d9e8e0", "One class is clearly ahead."),
    Verdict("ambiguous", "#f0b429", "No class is clearly ahead."),
    Verdict("unfamiliar", "#7048a8", "The evidence says little, as for land unlike any training site."),
    Verdict("conflicting", "#cf3f2e", "The sources contradict each other."),
)

MEANINGS = {
    "image": "The imagery that was classified, stretched for display.",
    "classes": "The best-supported class at each pixel.",
    "doubt": "The verdict on each pixel: accepted, or the reason to doubt it.",
    "confidence": "The probability that the class shown is right.",
    "belief": "The support committed to the class shown: the lower bound on its probability.",
    "plausibility": "The support not committed against the class shown: the upper bound on its probability.",
    "ignorance": "The support left on “any class”. It is high where the evidence says little.",
    "conflict": "How much the sources contradict each other.",
}

# Dark means doubtful on every layer.
_SUPPORT = ("#2a1a4e", "#31688e", "#5bbf9a", "#f3f8d8")
RAMPS = {
    "confidence": _SUPPORT,
    "belief": _SUPPORT,
    "plausibility": _SUPPORT,
    "ignorance": ("#f5f2fa", "#b39ddb", "#7048a8", "#2b1055"),
    "conflict": ("#fdf4ea", "#f6a868", "#cf3f2e", "#5c0f14"),
}

RULE_KEY = (
    ("violated", "#b2541e"),
    ("partly violated", "#efbf8c"),
    ("silent", "#eeeeea"),
    ("partly holds", "#9fd0c8"),
    ("holds", "#1d7a70"),
)


def category_key(record: Record, layer: str) -> dict[int, tuple[str, str]]:
    """The name and colour of each code in the layer "classes" or "doubt"."""
    if layer == "doubt":
        return {code: (verdict.name, verdict.colour) for code, verdict in enumerate(DOUBTS, 1)}
    key = {entry["code"]: (entry["name"], entry["colour"]) for entry in record["classes"]}
    if record["undecided"]["pixels"]:
        key[record["undecided"]["code"]] = ("undecided", UNDECIDED_COLOUR)
    return key
