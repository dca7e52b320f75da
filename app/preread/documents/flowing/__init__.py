"""Parse the formats that have no fixed pages."""
