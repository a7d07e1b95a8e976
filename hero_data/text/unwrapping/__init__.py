"""Removal of the text that a model writes around its response."""
