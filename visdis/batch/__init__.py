"""Many keywords: one at a time, or on a Dask cluster."""
