"""The memory panel shows what a collection costs."""
