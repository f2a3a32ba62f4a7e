"""Finding boundary lines, as masks."""
