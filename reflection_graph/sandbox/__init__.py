"""Where model-written code runs: under bubblewrap, within bounds, and never in the user's folder."""
