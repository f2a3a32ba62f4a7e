"""Models: the protocol, back ends, networks, training and checkpoints."""
