"""The training of ringnet. Its network is in `zoo.backends.ringnet`."""
