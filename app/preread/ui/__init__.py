"""The window and its worker threads. Imports no torch itself."""
