"""Models behind one interface. `base` has it, and `clients` loads one by its name."""
