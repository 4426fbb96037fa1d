"""The nodes of the graph. They do the I/O, and leave the decisions to others."""
