"""Models are listed, downloaded and fitted to the hardware. Qt is never imported, and torch only inside functions."""
