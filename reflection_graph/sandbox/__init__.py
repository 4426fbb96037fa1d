"""Runs model-written code under bubblewrap, within limits, and never in the user's own folder."""
