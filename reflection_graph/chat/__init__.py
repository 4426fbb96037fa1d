"""The loop for those who speak in messages."""
