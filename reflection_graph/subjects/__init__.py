"""The user's files as a draft: what is shown of them, how they are edited, and what an edit may lose."""
