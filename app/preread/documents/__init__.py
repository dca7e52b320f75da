"""From a file to pages of text. No Qt, no torch."""
