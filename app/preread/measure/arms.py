"""The arms are the methods that the evaluation compares."""

TOPS = {f"bm25@{top}": top for top in (1, 3, 5, 10)}
ARMS = ("no-cache", "plain", "focus", *TOPS)
ALL_ARMS = (*ARMS, "think")
CHECK = "check"  # the one arm for claims
