"""The library is written to one file, and restored from it."""
