"""Images to growth tables, one subpackage for each kind of specimen."""
