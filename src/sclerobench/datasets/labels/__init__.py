"""One class an image: from a table, from a folder for each class, or from crops of boxes."""
