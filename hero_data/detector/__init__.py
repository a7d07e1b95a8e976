"""Detector models: recipes, the stored format, loading and scoring."""
