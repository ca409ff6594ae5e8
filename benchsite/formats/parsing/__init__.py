"""What readers share to take a file apart: logs, JSON, numbers and times."""
