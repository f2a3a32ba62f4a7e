"""A model zoo and benchmark for the image models of fisheries and reef science."""
