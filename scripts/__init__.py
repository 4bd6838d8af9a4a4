"""Scripts that build what visdis ships, and the one that installs it."""
