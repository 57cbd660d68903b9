"""Data set readers, metrics, protocols, peers and benchmarks. Run `python -m eval --help`."""
