"""From bytes to spans of prose: files, databases, markup, sentences, replies, and what is private in them."""
