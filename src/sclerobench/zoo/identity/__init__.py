"""Models that say how alike two images of fish are."""
