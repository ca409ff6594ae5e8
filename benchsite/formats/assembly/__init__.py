"""What readers share to build results, and turning their reports into run documents."""
