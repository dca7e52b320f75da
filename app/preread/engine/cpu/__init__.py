"""These are the CPU's kernels, which Numba compiles, and its packed weights."""
