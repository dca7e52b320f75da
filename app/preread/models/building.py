"""transformers imports lazily and patches torch while it builds a model, so one thread does that at a time."""

import threading

BUILDING = threading.RLock()
