"""Running tasks on a Dask cluster whose machines share a file system."""
