"""Search the user's own documents, and check the citations of an answer against them."""
