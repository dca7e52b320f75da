"""Parse the documents and slides of office programs."""
