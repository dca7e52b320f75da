"""This back end runs the model in this process, and saves its caches in the library."""
