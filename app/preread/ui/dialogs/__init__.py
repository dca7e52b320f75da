"""These pages open over the window."""
