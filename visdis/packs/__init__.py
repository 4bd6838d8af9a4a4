"""The .visdis file, which holds runs with all that was measured about them. docs/packs.md describes the format."""
