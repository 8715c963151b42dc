"""From a mass function to a class, and a verdict on how far to trust it."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from beliefmap.compiled import Floats, Integers, kernel
from beliefmap.evidence.mass import Mass

UNDECIDED = -1
NO_DATA = -2


class Doubt(IntEnum):
    """The verdict on a pixel. Arrays of verdicts hold 0 where there is no data."""

    ACCEPTED = 1
    AMBIGUOUS = 2
    UNFAMILIAR = 3
    CONFLICTING = 4


@dataclass(frozen=True)
class DecisionRules:
    """When to accept the class of most mass.

    By Jia and Li's rules it must lead every other class by more than `lead` (else it is ambiguous), and
    m(Θ) must be below both `ignorance` and the class's own mass (else it is unfamiliar). Beyond their
    rules, a conflict above `conflict` marks the pixel as conflicting.
    """

    lead: float = 0.1
    ignorance: float = 0.3
    conflict: float = 0.5

    def __post_init__(self) -> None:
        for field in fields(self):
            if not 0 <= (value := getattr(self, field.name)) <= 1:
                raise ValueError(f"The {field.name} threshold must lie between 0 and 1, not {value}.")

    def verdict(self, belief: Floats, lead: Floats, ignorance: Floats, conflict: Floats) -> NDArray[np.uint8]:
        """The `Doubt` of each pixel. Of several that apply, unfamiliar goes first and ambiguous last."""
        unfamiliar = (ignorance >= self.ignorance) | (belief <= ignorance)
        total_conflict = (belief == 0) & (ignorance == 1) & (conflict > 0)
        # Arithmetic, since masked assignment is many times slower on speckled masks.
        doubt = np.uint8(Doubt.ACCEPTED) + (lead <= self.lead)
        doubt = np.maximum(doubt, np.uint8(Doubt.UNFAMILIAR) * unfamiliar)
        doubt = np.maximum(
            doubt, np.uint8(Doubt.CONFLICTING) * ((conflict > self.conflict) & ~unfamiliar | total_conflict)
        )
        return np.asarray(doubt * ~np.isnan(belief))


@dataclass(frozen=True, eq=False)
class Judgement:
    """What is said of each pixel. The measures are those of its best class, and NaN where there is no data."""

    classes: NDArray[np.int16]  # class indices, UNDECIDED or NO_DATA
    confidence: Floats
    belief: Floats
    plausibility: Floats
    ignorance: Floats
    conflict: Floats
    doubt: NDArray[np.uint8]
    probabilities: Floats | None = None  # (K, ...)

    def __getitem__(self, index: Any) -> "Judgement":
        """The judgement of some of the pixels: `index` applies to the pixel axes."""
        index = index if isinstance(index, tuple) else (index,)
        planes = {name: values[index] for name, values in vars(self).items() if name != "probabilities"}
        chances = None if self.probabilities is None else self.probabilities[:, *index]
        return Judgement(**planes, probabilities=chances)


def judge(mass: Mass, conflict: ArrayLike = 0, rules: DecisionRules | None = None, *, forced: bool = True) -> Judgement:
    """Choose the class of most mass, the first on a tie, with its pignistic probability as the confidence.

    A pixel with no mass on any class, as after total conflict, is undecided. Unless `forced`, so is one
    that fails Jia and Li's rules. NaN masses mean no data.
    """
    rules = rules or DecisionRules()
    shape, count = mass.ignorance.shape, len(mass.singletons)
    values = np.ascontiguousarray(mass.values, np.float32).reshape(count + 1, -1)
    classes = np.zeros(values.shape[1], np.int16)
    belief, second = np.zeros((2, len(classes)), np.float32)
    _rank(values, classes, belief, second)

    blank = 0 * (belief + values[-1])  # NaN where there is no data, else 0
    belief, ignorance, lead = belief + blank, values[-1] + blank, belief - second
    clash = np.broadcast_to(np.asarray(conflict, np.float32), shape).ravel() + blank
    doubt = rules.verdict(belief, lead, ignorance, clash)
    classes[belief == 0] = UNDECIDED
    if not forced:
        classes[rules.verdict(belief, lead, ignorance, blank) != Doubt.ACCEPTED] = UNDECIDED
    classes[np.isnan(blank)] = NO_DATA
    share = ignorance / count
    return Judgement(
        classes=classes.reshape(shape),
        confidence=(belief + share).reshape(shape),
        belief=belief.reshape(shape),
        plausibility=(belief + ignorance).reshape(shape),
        ignorance=ignorance.reshape(shape),
        conflict=clash.reshape(shape),
        doubt=doubt.reshape(shape),
        probabilities=(values[:-1] + share).reshape(count, *shape),
    )


@kernel
def _rank(values: Floats, classes: Integers, first: Floats, second: Floats) -> None:
    """Find the two largest masses on single classes. A NaN sticks in `first`."""
    for k in range(len(values) - 1):
        for i in range(len(classes)):
            value, best, runner_up = values[k, i], first[i], second[i]
            wins = (value > best) | (value != value)
            loser = best if wins else value
            classes[i] = k if wins else classes[i]
            first[i] = value if wins else best
            second[i] = loser if loser > runner_up else runner_up
