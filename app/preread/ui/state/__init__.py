"""The window's state is its only way to the library, the model and the worker threads."""
