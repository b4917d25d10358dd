"""The generator of the example suites, for `clustergate init` and for `data/`."""
