"""Recognise the text in pictures."""
