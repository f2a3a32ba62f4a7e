"""Finding a scale, its focus and its outline from the direction of its rings, with no training."""
