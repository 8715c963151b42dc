"""The grounds for one pixel's class, as data, as tables and in plain words."""

from dataclasses import asdict, dataclass
from typing import Any

from beliefmap.report.text import Table, decimal, printable
from beliefmap.rules import Finding

_SHOWN = 6  # classes in the table; the JSON has them all
_VERDICTS = {
    "accepted": "The result is accepted.",
    "ambiguous": "The result is ambiguous: it could also be {second}.",
    "unfamiliar": "The place is unfamiliar: it is unlike the training sites, so check it or label it.",
    "conflicting": "The sources conflict, so check it.",
}


@dataclass(frozen=True)
class SourceFinding:
    name: str
    weight: float
    masses: dict[str, float]
    ignorance: float

    @property
    def best(self) -> str | None:
        """The class that it backs, unless it abstains."""
        return max(self.masses, key=self.masses.__getitem__) if self.ignorance < 1 else None


@dataclass(frozen=True)
class RuleFinding:
    line: int
    text: str
    realisation: float
    against: dict[str, float]  # in `fusion`, m(not class)
    premises: list[Finding]


@dataclass(frozen=True)
class Explanation:
    """The five measures are rounded as in the rasters."""

    x: float
    y: float
    row: int
    col: int
    code: int
    name: str
    doubt: int
    verdict: str
    confidence: float
    belief: float
    plausibility: float
    ignorance: float
    conflict: float
    probabilities: dict[str, float]
    shares: dict[str, float] | None
    without_rules: str
    sources: list[SourceFinding]
    rules: list[RuleFinding]

    @property
    def sentence(self) -> str:
        first, second = self._ranked[:2]
        heard = sorted((s for s in self.sources if s.best), key=lambda s: -s.weight * s.masses[s.best or first])
        if self.name not in self.probabilities:
            rivals = f" The likeliest classes are {first} and {second}." if self.ignorance < 1 else ""
            return printable(f"This pixel is undecided, since the evidence is {self.verdict}.{rivals}")
        words = [f"This pixel is {self.name}, with a confidence of {self.confidence:.0%}."]
        if backers := [source.name for source in heard if source.best == self.name]:
            words.append(f"{len(backers)} of {len(self.sources)} sources back it, most of all {backers[0]}.")
        if dissent := next((source for source in heard if source.best != self.name), None):
            words.append(f"The strongest other voice is {dissent.name}, for {dissent.best}.")
        if self.shares and len(backers) < len(heard) / 2 and self.name == max(self.shares, key=self.shares.__getitem__):
            words.append("It is helped by being the commonest class in the scene.")
        if self.without_rules != self.name:
            words.append(f"Without the rules it would be {self.without_rules}.")
        return printable(" ".join([*words, _VERDICTS[self.verdict].format(second=second)]))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"sentence": self.sentence}

    def __str__(self) -> str:
        shown = self._ranked[:_SHOWN]

        def row(name: str, weight: float | None, values: dict[str, float], rest: float | None) -> list[str]:
            return [name, decimal(weight), *(decimal(values[name]) for name in shown), decimal(rest)]

        rows = [row(source.name, source.weight, source.masses, source.ignorance) for source in self.sources]
        rows += [row("(share of the scene)", None, self.shares, None)] if self.shares else []
        beliefs = {name: max(0, p - self.ignorance / len(self.probabilities)) for name, p in self.probabilities.items()}
        rows.append(row("fused", None, beliefs, self.ignorance))
        tables = [Table(f"Masses at {self.x:.10g}, {self.y:.10g}", ["Source", "Weight", *shown, "any class"], rows)]
        for rule in self.rules:
            premises = [(p.text, p.value, f"{p.certainty:+.2f}", f"{p.degree:+.1f}") for p in rule.premises]
            title = f"Line {rule.line}, realised {rule.realisation:+z.2f}: {rule.text}"
            tables.append(Table(title, ["Premise", "Here", "Certainty", "Degree"], premises))
        measures = (
            f"Belief {self.belief:.3f}, confidence {self.confidence:.3f}, plausibility {self.plausibility:.3f}, "
            f"ignorance {self.ignorance:.3f}, conflict {self.conflict:.3f}."
        )
        return "\n\n".join([*map(str, tables), f"{measures}\n{self.sentence}"])

    __repr__ = __str__

    @property
    def _ranked(self) -> list[str]:
        return sorted(self.probabilities, key=lambda name: -self.probabilities[name])
