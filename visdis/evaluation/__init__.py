"""Metrics, baselines and sweeps: the only code that reads labels."""
