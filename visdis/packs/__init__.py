"""The .visdis file, which holds runs with all that was measured about them. docs/sharing.md has the format."""
