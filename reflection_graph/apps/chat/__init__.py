"""The loop behind a chat interface: messages go in, and one reply comes out."""
