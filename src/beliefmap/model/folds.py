"""Cross-validation folds that keep each training site whole."""

import numpy as np

from beliefmap.compiled import Integers


def site_folds(classes: Integers, sites: Integers, count: int, seed: int = 0) -> Integers:
    """The fold of each sample. Each class's sites are dealt in turn, so every fold trains on every class.

    Pixels of one site are near copies, so splitting a site would test a model on what it was taught.
    A class's only site cannot be held out: it gets fold -1 and always trains.
    """
    _, first, site_of_sample = np.unique(sites, return_index=True, return_inverse=True)
    site_classes = classes[first]
    # A class is known by its first site here, so that renaming the classes changes nothing.
    _, first_site, class_of_site = np.unique(site_classes, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), first_site[class_of_site]))
    folds = np.empty(len(first), np.int64)
    folds[order] = np.arange(len(first)) % count
    folds[np.bincount(class_of_site)[class_of_site] == 1] = -1
    return folds[site_of_sample]
