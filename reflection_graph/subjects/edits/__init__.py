"""How a reply says what it changes, and what a revision may do to a user's file."""
