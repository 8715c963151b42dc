"""A fair sample of labelled pixels, drawn from a stream in bounded memory."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
BACKLOG = 200_000  # pixels held between two thinnings


class SiteSample:
    """Keeps up to `size` pixels of each class, spread evenly over its sites.

    Each pixel draws a random ticket. Sites take turns to give up their lowest ticket until the class is full.
    """

    def __init__(self, site_classes: Indices, size: int | None) -> None:
        self.site_counts = np.zeros(len(site_classes), np.intp)
        self._site_classes, self._size = site_classes, size
        self._turns = np.full(site_classes.max() + 1, size or 0)  # the most that a site of each class can still give
        self._batches = [(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))]
        self._backlog = 0

    def add(self, pixels: Indices, sites: Indices, tickets: NDArray[np.float64]) -> None:
        np.add.at(self.site_counts, sites, 1)
        if self._size is not None:
            # Spare the sort those tickets that are six standard deviations from ever being drawn.
            chances = (self._turns + 6 * np.sqrt(self._turns) + 16)[self._site_classes[sites]]
            hopeful = tickets * self.site_counts[sites] < chances
            pixels, sites, tickets = pixels[hopeful], sites[hopeful], tickets[hopeful]
        self._batches.append((pixels, sites, tickets))
        self._backlog += len(pixels)
        if self._size is not None and self._backlog > BACKLOG:
            self._thin(self._size)

    def drawn(self) -> tuple[Indices, Indices]:
        """The pixels, in ascending order, and their sites."""
        if self._size is not None:
            self._thin(self._size)
        pixels, sites, _ = map(np.concatenate, zip(*self._batches, strict=True))
        order = pixels.argsort()
        return pixels[order], sites[order]

    def _thin(self, size: int) -> None:
        pixels, sites, tickets = map(np.concatenate, zip(*self._batches, strict=True))
        classes = self._site_classes[sites]
        turns = _ranks(sites, tickets)
        places = _ranks(classes, turns + tickets)
        last = places == size - 1
        self._turns[classes[last]] = turns[last] + 1
        kept = places < size
        self._batches, self._backlog = [(pixels[kept], sites[kept], tickets[kept])], 0


def _ranks(groups: Indices, keys: NDArray[np.float64]) -> Indices:
    """Each item's place in its group, by ascending key."""
    order = np.lexsort((keys, groups))
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
