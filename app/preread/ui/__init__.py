"""This package holds the window and its worker threads. It imports no torch itself."""
