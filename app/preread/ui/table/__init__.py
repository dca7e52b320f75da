"""The table shows each document's answers to the same questions."""
