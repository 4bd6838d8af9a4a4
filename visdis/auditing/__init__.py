"""The audit of a labelled set."""
