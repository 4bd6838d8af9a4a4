"""DuckDB and the picture files."""
