"""Cards: their schemas, look-up by name, and the code that they name."""
