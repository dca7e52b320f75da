"""Readers for formats that have no fixed pages."""
