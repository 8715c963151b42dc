"""The rule language: an expert's sentences as fuzzy evidence."""
