"""Token ids in, token ids out: load, attention, cache, prefill, decode. No Qt; knows no documents."""
