"""Runs many keywords, one at a time or on a Dask cluster.

`cluster` is the driver. It searches for a keyword (`answers`), and submits `worker.run_job` with what it has found. The
task returns either the searches that it still needs, or the keyword's outcome and a pack, which `stored` puts into the
user's store. Workers download the pictures, and `pace` keeps them within the hosts' limits.
"""
