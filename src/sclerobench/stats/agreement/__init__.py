"""Agreement among readers. Readings have a row an item, a column a reader, and NaN for none."""
