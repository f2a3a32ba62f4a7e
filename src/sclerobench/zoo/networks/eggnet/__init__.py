"""The training of eggnet. Its network is in `zoo.backends.eggnet`."""
