"""What spans many patterns: import, export and analysis, in local processes or on Dask."""
