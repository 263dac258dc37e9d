"""Runs TABenchmark experiments on a Dask cluster."""
