"""The ways to use the loop: fixing files, chats, agents, batches, evaluation and reports."""
