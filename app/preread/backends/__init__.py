"""A back end generates text behind a volume. `protocol` says what answering may ask of one."""
