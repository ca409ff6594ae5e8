"""Reading each side's numbers and history, and giving each row a verdict."""
