"""Label maps as evidence: each map votes for one class at each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from beliefmap.compiled import Floats, Integers
from beliefmap.evidence import NO_DATA, UNDECIDED, DecisionRules, ForAndAgainst, Judgement, Mass

_TIE = 1e-9  # odds this close differ only by the order of their factors
_CHUNK = 2**17  # masses computed at a time
_MOST_COUNTERS = 2**22


@dataclass(frozen=True)
class Voter:
    """A map's vote for class j puts `support[j]` on {j}, `against[j]` on the other classes, and the rest on Θ."""

    support: Floats
    against: Floats

    def cast(self, votes: Integers) -> tuple[Floats, Floats]:
        """The masses for and against the class voted for: none where the map is undecided or has no data."""
        return np.append(self.support, [0, 0])[votes], np.append(self.against, [0, 0])[votes]

    def contour(self, votes: Integers) -> Mass:
        """Probabilities in proportion to the plausibilities, which is all that matters beside other probabilities."""
        support, against = (masses.astype(np.float32) for masses in self.cast(votes))
        planes = [np.where(votes == index, 1 - against, 1 - support) for index in range(len(self.support))]
        return Mass.from_scores(np.stack(planes) * (votes >= 0))


def judge_votes(voters: Sequence[Voter], votes: Sequence[Integers], probabilities: bool = False) -> Judgement:
    """Combine the maps by Dempster's rule. Of the classes voted for, the most believed wins; a tie is undecided.

    Pixels far outnumber the combinations of votes that occur, so each of those is judged once.
    """
    count = len(voters[0].support)
    ballots, places = _distinct(votes, count)
    chunks = np.array_split(ballots, -(-ballots.shape[1] * count // _CHUNK), axis=1)
    judged = [vars(_judge_ballots(voters, chunk, probabilities)) for chunk in chunks]
    columns = {name: [chunk[name] for chunk in judged] for name, values in judged[0].items() if values is not None}
    return Judgement(**{name: np.concatenate(parts, axis=-1).take(places, axis=-1) for name, parts in columns.items()})


def _distinct(votes: Sequence[Integers], count: int) -> tuple[Integers, Integers]:
    """The combinations of votes that occur, (maps, n), and each pixel's place among them."""
    choices = count - NO_DATA
    ballots, places = np.zeros((0, 1), np.intp), np.zeros(votes[0].shape, np.intp)
    for vote in votes:
        places *= choices
        places += vote - NO_DATA
        if (possible := ballots.shape[1] * choices) <= _MOST_COUNTERS:  # marking is much faster than sorting
            seen = np.zeros(possible, bool)
            seen[places] = True
            keys, places = np.flatnonzero(seen), (seen.cumsum() - 1).take(places)
        else:
            keys, places = np.unique(places, return_inverse=True)
        ballots = np.vstack([ballots[:, keys // choices], keys % choices + NO_DATA])
    return ballots, places


def _judge_ballots(voters: Sequence[Voter], ballots: Integers, probabilities: bool) -> Judgement:
    count, every = len(voters[0].support), np.arange(ballots.shape[1])
    masses = [voter.cast(votes) for voter, votes in zip(voters, ballots, strict=True)]

    # First the votes for each class apart. On the frame {that class, any other}, commonalities just multiply.
    for_it, against_it, either = np.ones((3, count, len(every)))
    for votes, (pro, con) in zip(ballots, masses, strict=True):
        place, rest = (np.maximum(votes, 0), every), 1 - (pro + con)  # an abstention's factors are all 1
        for_it[place] *= pro + rest
        against_it[place] *= con + rest
        either[place] *= rest
    support = for_it - either
    total = support + against_it
    possible = total.all(axis=0)  # elsewhere the conflict is total, as it is when every class is ruled out
    with np.errstate(divide="ignore", invalid="ignore"):
        fused = ForAndAgainst(
            np.where(possible, support / total, 0), np.where(possible, (against_it - either) / total, 1)
        )
        # Beliefs in the classes voted for rank as their odds do, and the odds keep their precision near certainty.
        odds = np.where(possible, support / against_it, 0)
    best = odds.argmax(axis=0)
    tied = ((odds >= odds.max(axis=0) * (1 - _TIE)).sum(axis=0) > 1) | (fused.ignorance == 1)
    lead = fused.belief[best, every] - np.where(np.arange(count)[:, None] == best, 0, fused.belief).max(axis=0)

    missing = (ballots == NO_DATA).all(axis=0)
    blank = np.where(missing, np.nan, 0)
    belief, ignorance, conflict = fused.belief[best, every] + blank, fused.ignorance, _conflict(ballots, masses, count)
    return Judgement(
        classes=np.select([missing, tied], [NO_DATA, UNDECIDED], best).astype(np.int16),
        confidence=(fused.pignistic[best, every] + blank).astype(np.float32),
        belief=belief.astype(np.float32),
        plausibility=(fused.plausibility[best, every] + blank).astype(np.float32),
        ignorance=(ignorance + blank).astype(np.float32),
        conflict=(conflict + blank).astype(np.float32),
        doubt=DecisionRules().verdict(belief, lead, ignorance, conflict),
        probabilities=(fused.pignistic + blank).astype(np.float32) if probabilities else None,
    )


def _conflict(ballots: Integers, masses: Sequence[tuple[Floats, Floats]], count: int) -> Floats:
    """The mean conflict between two maps, as `pairwise_conflict` gives it for masses on single classes."""
    total, pairs = np.zeros(ballots.shape[1]), list(combinations(range(len(ballots)), 2))
    for i, j in pairs:
        (pro_i, con_i), (pro_j, con_j) = masses[i], masses[j]
        apart = pro_i * pro_j + (count == 2) * con_i * con_j  # of two classes, "not one" and "not the other" clash
        total += np.where(ballots[i] == ballots[j], pro_i * con_j + con_i * pro_j, apart)
    return total / max(len(pairs), 1)
