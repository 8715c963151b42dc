"""Belief functions over whole arrays."""
