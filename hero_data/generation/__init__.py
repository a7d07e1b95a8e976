"""Runs the task graph on articles."""
