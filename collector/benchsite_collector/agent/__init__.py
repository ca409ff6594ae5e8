"""The resident collector: it follows branches, and does the jobs that it pulls from the site."""
