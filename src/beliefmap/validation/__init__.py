"""Accuracy, areas and sampling."""
