"""Where queries and pictures come from."""
