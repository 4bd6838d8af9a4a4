"""Where candidate queries come from, a file a source."""
