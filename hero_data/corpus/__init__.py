"""The stored format of a corpus."""
