"""Bytes to pictures, and pictures to features."""
