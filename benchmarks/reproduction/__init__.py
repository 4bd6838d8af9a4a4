"""Tests the paper's claims, one experiment each."""
