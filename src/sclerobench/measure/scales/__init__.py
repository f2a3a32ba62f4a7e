"""From photographs of fish scales to growth tables."""
