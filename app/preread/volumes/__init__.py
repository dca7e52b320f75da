"""A collection is planned and cut into volumes, which needs only a count of tokens."""
