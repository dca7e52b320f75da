"""An answer is split into claims, and each claim is matched to the passages that support it."""
