"""Preread checks and measures itself here, without Qt."""
