"""Model servers and their client."""
