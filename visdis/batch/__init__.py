"""Runs many keywords, one at a time or on a Dask cluster.

`cluster` submits one task for each keyword. The task is `worker.run_job`, which returns the keyword's outcome and a
pack, and `stored` puts that pack into the user's store. `services` and `channel` let a task use the driver's searches.
"""
