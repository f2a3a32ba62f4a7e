"""Finding objects, as boxes, points, lines or outlines."""
