"""The user's own pictures: folders, tables and archives."""
