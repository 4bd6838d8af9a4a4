"""Trains the paper's two networks end to end: SGN, which locates the object, and DMIL, which classifies it."""
