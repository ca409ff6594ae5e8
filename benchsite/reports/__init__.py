"""What pages and the API both show, as the types of `benchsite.contract`. It only reads."""
