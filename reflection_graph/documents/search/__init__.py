"""Cut the user's documents into passages, and index those."""
