"""Methods that give one class to a whole patch. Each learns with `fit` and answers with `evidence`."""

from dataclasses import dataclass

from beliefmap.compiled import Floats
from beliefmap.evidence import Mass


@dataclass(frozen=True)
class Evidence:
    """The masses of some patches: each source's, and their combination with its conflict."""

    sources: dict[str, Mass]
    fused: Mass
    conflict: Floats
