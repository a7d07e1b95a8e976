"""Argument parsing and printing for the `hero-data` command."""
