"""Improve files and projects where they lie, and write only what is approved."""
