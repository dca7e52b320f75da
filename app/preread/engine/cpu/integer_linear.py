"""The CPU's 8- and 4-bit matrices stand in for torch's linear layers."""

import torch
from torch import Tensor, nn

from preread.engine.cpu.multiplier import Multiplier, Rounded, Rows, bits_of
from preread.engine.parts import Packed, rescored
from preread.engine.weight_files import FileRows


class IntegerLinear(nn.Module):
    def __init__(self, packed: Packed, bias: Tensor | None, multiplier: Multiplier) -> None:
        super().__init__()
        self.bias, self._multiplier, self._outputs = bias, multiplier, int(packed["outputs"])
        self._panels, self._scales = packed["panels"].numpy(), bits_of(packed["scales"])
        self.weight_bytes = self._panels.nbytes + self._scales.nbytes

    def forward(self, inputs: Tensor) -> Tensor:
        output = self.multiply(inputs.numpy().reshape(-1, inputs.shape[-1]))
        return torch.from_numpy(output.reshape(*inputs.shape[:-1], -1))

    def multiply(self, rows: Rows) -> Rows:
        return self.multiply_rounded(self._multiplier.round(rows))

    def multiply_rounded(self, rounded: Rounded) -> Rows:
        output = rounded.times(self._panels, self._scales)[:, : self._outputs]
        return output if self.bias is None else output + self.bias.numpy()


class TiedHead(IntegerLinear):
    """The likeliest tokens are scored again with the 16-bit embeddings, which undoes the head's rounding for them."""

    def __init__(
        self, packed: Packed, embeddings: Tensor | FileRows, rescored_tokens: int, multiplier: Multiplier
    ) -> None:
        super().__init__(packed, None, multiplier)
        self._embeddings, self._rescored_tokens = embeddings, rescored_tokens

    def multiply(self, rows: Rows) -> Rows:
        logits = torch.from_numpy(super().multiply(rows))
        return rescored(logits, torch.from_numpy(rows), self._embeddings, self._rescored_tokens).numpy()
