"""Files to data sets and back: adapters, simulators, splits, audit and download."""
