"""Texture and terrain measures, from arrays to arrays."""
