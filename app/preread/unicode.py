"""Make text that SQLite, JSON and the tokenizer will all take."""


def well_formed(text: str) -> str:
    """Join surrogate pairs and replace lone ones, which broken fonts and undecodable file names produce."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
