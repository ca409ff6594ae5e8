"""Plain CSV, as people and their spreadsheets write it."""
