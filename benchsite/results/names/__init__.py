"""What identifies a series, and the other spellings and former names that lead to it."""
