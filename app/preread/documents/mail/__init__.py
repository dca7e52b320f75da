"""Parse e-mail, and web pages that are saved as a message."""
