"""These are the card's attention kernels and its decode graph."""
