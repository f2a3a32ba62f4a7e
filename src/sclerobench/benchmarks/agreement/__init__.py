"""`agree`: readers among themselves, from tables of readings or from their annotation files."""
