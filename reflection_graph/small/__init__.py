"""All that exists only because a model is small."""
