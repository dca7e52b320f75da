"""The CPU's whole-number weights lie in panels of outputs and blocks of columns. docs/speed.md gives the reasons."""

from math import ceil

PANEL, BLOCK = 64, 128

LAYOUT = 2  # of the prepared weights
ANSWER_ROWS = 8  # of one answer in a step: its last token, and the guesses
RESCORED_TOKENS = {"8": 8, "4": 64}  # of a head that shares the embeddings, by the weights' bits

# Attention's small matrices cost the most for their size, and errors of the delta net's gates build up in its state.
_SENSITIVE = ("k_proj", "v_proj", "o_proj", "in_proj_a", "in_proj_b")
_EARLY_SHARE = 8  # one of the first layers' last matrices makes the few huge channels that all later layers lean on


def matrix_bits(name: str, bits: int, layers: int, tied_head: bool) -> int:
    """Give a matrix's bits in a model of `bits`. A head keeps 8 where no embeddings can score its tokens again."""
    if name == "lm_head":
        return bits if tied_head else 8
    is_early = name.endswith("down_proj") and int(name.split(".")[2]) < layers // _EARLY_SHARE
    return 8 if is_early or name.endswith(_SENSITIVE) else bits


def matrix_bytes(outputs: int, columns: int, bits: int) -> int:
    """Each output has a 16-bit scale for each block."""
    return ceil(outputs / PANEL) * PANEL * ceil(columns / BLOCK) * (BLOCK * bits // 8 + 2)
