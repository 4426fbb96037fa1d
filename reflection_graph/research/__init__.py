"""Answering from the user's own documents."""
