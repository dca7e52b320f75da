"""Checks and measurements of Preread itself. No Qt."""
