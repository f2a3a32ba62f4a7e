"""Annotations against truth, reduced to evidence."""
