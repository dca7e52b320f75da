"""The use cases, as generators of events: iterate for progress, stop iterating to cancel. No Qt; no torch at import."""
