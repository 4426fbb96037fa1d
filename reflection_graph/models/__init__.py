"""Models behind one interface. `base` defines the interface, and `clients` loads a model."""
