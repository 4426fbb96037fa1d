"""What a revision may do to a user's file: it loses nothing unasked, and the file still parses."""
