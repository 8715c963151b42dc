"""Kinds of evidence: features and a learner, or rules, turned into class scores."""
