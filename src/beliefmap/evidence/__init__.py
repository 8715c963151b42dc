"""Belief functions over whole arrays. The class axis comes first; the other axes are pixels or samples.

>>> spectrum, texture = Mass([0.6, 0.1, 0.3]), Mass([0.5, 0.2, 0.3])
>>> fused, conflict = combine(spectrum, texture)
>>> round(float(conflict), 2), int(judge(fused, conflict).classes)
(0.17, 0)
"""

from beliefmap.evidence.assignment import separability_mass, yang_masses
from beliefmap.evidence.barnett import ForAndAgainst
from beliefmap.evidence.decision import NO_DATA, UNDECIDED, DecisionRules, Doubt, Judgement, judge
from beliefmap.evidence.dempster import combine, pairwise_conflict
from beliefmap.evidence.mass import Mass
from beliefmap.evidence.sets import SetMass

__all__ = [
    "NO_DATA",
    "UNDECIDED",
    "DecisionRules",
    "Doubt",
    "ForAndAgainst",
    "Judgement",
    "Mass",
    "SetMass",
    "combine",
    "judge",
    "pairwise_conflict",
    "separability_mass",
    "yang_masses",
]
