"""What must not leave the machine: which files, which values of a database, and which secrets."""
