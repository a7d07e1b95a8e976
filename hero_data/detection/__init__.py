"""Application of a detector to users' text."""
