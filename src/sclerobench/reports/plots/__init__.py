"""Figures. Only these modules need matplotlib, so they are imported when one is wanted."""
