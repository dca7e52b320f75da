"""Plain text is split into sentences, terms and numbers."""
