"""Validated build settings."""
