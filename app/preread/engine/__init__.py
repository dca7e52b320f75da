"""The engine loads a model, prefills and decodes. It takes and gives token ids, and knows no Qt or documents."""
