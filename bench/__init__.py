"""The benchmarks: mltrace beside its peers, on the same files and cores. See `make bench`."""
