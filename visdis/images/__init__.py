"""Decodes pictures, finds copies among them, and draws on them."""
