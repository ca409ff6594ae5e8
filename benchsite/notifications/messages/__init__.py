"""What a message says, in plain text that each channel lays out in its own way."""
