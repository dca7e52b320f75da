"""The multiplier takes the fastest forms of the product that this processor has, and that prove right on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from preread.engine.cpu.forms import FORMS, Form
from preread.engine.cpu.integer_product import compile_product
from preread.engine.cpu.rounding import LEVELS, OFFSET, round_inputs, round_weights
from preread.engine.parts import Packed
from preread.errors import PrereadError, describe
from preread.models.integers import BLOCK, PANEL

Rows = NDArray[np.float32]

_KINDS = {8: np.int8(0), 16: np.int16(0)}  # Numba takes a number far faster than a type


def pack_integers(weight: Tensor, bits: int) -> Packed:
    """`round_weights` says what a panel and its scales are."""
    parts, blocks = weight.split(PANEL), ceil(weight.shape[1] / BLOCK)
    panels = torch.zeros((len(parts), blocks, BLOCK * bits // 32, PANEL, 4), dtype=torch.uint8)
    scales = torch.zeros((len(parts), blocks, PANEL), dtype=torch.bfloat16)
    for part, panel, own in zip(parts, panels.numpy(), bits_of(scales), strict=True):
        round_weights(part.float().contiguous().numpy(), panel, own)
    return {"panels": panels, "scales": scales, "outputs": torch.tensor(len(weight))}


def bits_of(scales: Tensor) -> NDArray[np.uint16]:
    """NumPy has no bf16."""
    return scales.view(torch.uint16).numpy()


class Rounded(NamedTuple):
    """These inputs are ready for any matrix of their width."""

    form: Form
    rows: int
    codes: NDArray[np.int8 | np.int16]
    steps: Rows
    starts: NDArray[np.int32]

    @classmethod
    def of(cls, rows: Rows, form: Form) -> "Rounded":
        kind = _KINDS[form.input_bits]
        return cls(form, len(rows), *round_inputs(np.ascontiguousarray(rows), kind, form.row_step, form.bounds_pairs))

    def times(self, panels: NDArray[np.uint8], scales: NDArray[np.uint16]) -> Rows:
        output = np.empty((self.rows, len(panels) * PANEL), np.float32)
        compile_product(self.form)(self.codes, self.steps, self.starts, panels, scales, output, torch.get_num_threads())
        return output


def check_form(form: Form) -> None:
    """Compare it with NumPy's sums of the same whole numbers, for each height of a tile and both sizes of weights."""
    random = np.random.default_rng(0)
    for bits in (8, 4):
        panels = random.integers(0, 256, (3, 2, BLOCK * bits // 32, PANEL, 4), np.uint8)
        scales = torch.from_numpy(random.uniform(1, 2, (3, 2, PANEL))).bfloat16()
        levels = panels.astype(np.float64) - OFFSET
        if bits == 4:
            levels = np.array(LEVELS, np.float64)[np.concatenate([panels & 15, panels >> 4], 2)]
        weights = levels * scales.double().numpy()[:, :, None, :, None]
        weights = weights.transpose(1, 2, 4, 0, 3).reshape(2 * BLOCK, 3 * PANEL)
        for rows in (1, 2, 3, 4, 2 * form.height + 1):
            rounded = Rounded.of(random.standard_normal((rows, 2 * BLOCK), np.float32), form)
            order = [0, 2, 1, 3] if form.input_bits == 16 else [0, 1, 2, 3]
            codes = rounded.codes.reshape(2, -1, BLOCK // 4, 4)[..., order]
            inputs = (codes * rounded.steps[..., None, None].astype(np.float64)).swapaxes(0, 1).reshape(-1, 2 * BLOCK)
            expected = np.einsum("rc,co->ro", inputs[:rows], weights)
            error = np.abs(rounded.times(panels, bits_of(scales)) - expected).max() / np.abs(expected).max()
            if not error <= 1e-5:
                raise PrereadError(f"it differs from the plain sums by {error:.1e}")


@cache
def _failure(form: Form) -> str:
    try:
        check_form(form)
    except MemoryError:
        raise
    except Exception as error:
        return describe(error)
    return ""


class Multiplier:
    """One serves all of a model's matrices. The inputs of a step of up to `exact_rows` keep 16 bits."""

    def __init__(self, exact_rows: int, may_bound_pairs: bool = False) -> None:
        self._exact_rows = exact_rows
        self._failures: dict[Form, str] = {}
        self.for_few = self._first_right([form for form in FORMS if form.input_bits == 16])
        self.for_many = self._first_right([form for form in FORMS if may_bound_pairs or not form.bounds_pairs])

    def _first_right(self, forms: list[Form]) -> Form:
        for form in (form for form in forms if form.is_at_hand()):
            if not (cause := _failure(form)):
                return form
            self._failures[form] = cause
        raise PrereadError(f"This processor cannot multiply 8- or 4-bit weights ({cause}). Choose 16-bit weights.")

    @property
    def notices(self) -> list[str]:
        return [
            f"The {form.name} product is not used, because its check failed ({cause}). A slower way stands in."
            for form, cause in self._failures.items()
        ]

    def round(self, rows: Rows) -> Rounded:
        return Rounded.of(rows, self.for_few if len(rows) <= self._exact_rows else self.for_many)

    @contextmanager
    def exactly(self) -> Iterator[None]:
        """Keep 16 bits for any number of rows. Rounding to 8 turns the least difference between two runs into 1%."""
        for_many, self.for_many = self.for_many, self.for_few
        try:
            yield
        finally:
            self.for_many = for_many
