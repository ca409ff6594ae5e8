"""What the REST API is asked and answers. The site, its OpenAPI schema and the client all use these types.

Enumerations are plain strings here, so that a client keeps working when a site adds a value.
"""
