"""Files, processes and settings, with no knowledge of corpora or models."""
