"""The nouns that every layer shares, a file a family."""
