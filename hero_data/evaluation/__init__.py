"""Evaluation of detectors: metrics, breakdowns, reports and experiments."""
