"""Taking in files that other tools wrote."""
