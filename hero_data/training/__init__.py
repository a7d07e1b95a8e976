"""Training of a detector on a corpus."""
