"""The user's data lies in SQLite and the files beside it. This package imports neither Qt nor torch."""
