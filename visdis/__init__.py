"""visdis finds the visual senses of a keyword."""
