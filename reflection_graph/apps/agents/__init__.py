"""What the middleware does within one call of an agent's model. It needs the extra `providers`."""
