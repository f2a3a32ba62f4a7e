"""Fetch, convert, audit and split data sets."""
