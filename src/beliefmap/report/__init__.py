"""The record of a run, as JSON and as a web page."""
