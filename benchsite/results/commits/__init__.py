"""The commit graph: hashes, parents, order and branches."""
