"""The sources of candidate queries, with one module for each."""
