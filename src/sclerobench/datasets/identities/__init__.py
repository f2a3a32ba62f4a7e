"""Reading which individual each image shows, and predictions of that."""
