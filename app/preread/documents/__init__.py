"""Files are parsed into pages of text. This package imports neither Qt nor torch."""
