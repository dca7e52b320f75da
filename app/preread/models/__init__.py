"""The catalogue, downloads, hardware and the memory estimate. No Qt; torch only inside the functions that need it."""
