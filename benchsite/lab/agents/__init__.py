"""What agents ask of the site, what they follow, and noticing when they go silent."""
