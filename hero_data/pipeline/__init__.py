"""The operations that produce a corpus."""
