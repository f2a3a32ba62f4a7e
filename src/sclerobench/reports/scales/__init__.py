"""What `bench measure scales` shows: two pictures of each scale, and a summary."""
