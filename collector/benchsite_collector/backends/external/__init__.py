"""Running other people's benchmark programs, as `[[external]]` describes them."""
