"""The user's data: SQLite and the files beside it. No Qt, no torch."""
