"""A model is placed on a device, with a precision and a context."""

from dataclasses import dataclass

SEGMENT_TOKENS = 1024
EXACT_FIRST_TOKENS = 4  # attention sinks: a quantised cache keeps them at 16 bits
QUANTISATION_GROUP = {8: 64, 4: 32}  # values that share one scale and offset, by bits
WATCHED_HEADS = 16  # whose attention guides focus and citations

HEAD_SLICE_ROWS = 32_768  # an nf4 output head is quantised and multiplied in slices
_UNPACKED_KEYS = 1 << 23

WEIGHT_CHOICES = ("auto", "16", "8", "4", "nf4")
KV_BITS_CHOICES = (16, 8, 4)


@dataclass(frozen=True)
class Options:
    """The options are what the user asked for."""

    model: str | None = None
    device: str = "auto"
    weights: str = "auto"
    kv_bits: int = 16
    context: int | None = None
    reserve: int | None = None
    ignore_estimate: bool = False  # go on where the estimate says that memory will not suffice


@dataclass(frozen=True)
class Placement:
    """A placement is what the options come to on this machine."""

    device: str
    weights: str  # "16", "8" or "nf4", and on the CPU "4"
    compute: str  # the name of a torch dtype
    kv_bits: int
    context: int
    reserve: int  # of the context's tokens, kept for the chat
    shares: tuple[tuple[str, int], ...] = ()  # over several cards: each, and the bytes it has for layers

    @property
    def on_cpu(self) -> bool:
        return self.device == "cpu"

    @property
    def on_cuda(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def computes_in_ram(self) -> bool:
        """Say whether what stays in RAM takes from the device's memory."""
        return self.device in ("cpu", "mps")

    @property
    def saves_weights(self) -> bool:
        """Say whether they are prepared once. Others are only read, or have a layout that cannot be saved."""
        return self.weights == "nf4" or self.uses_integers

    @property
    def uses_integers(self) -> bool:
        """Say whether Preread's own product multiplies the weights."""
        return self.on_cpu and self.weights in ("8", "4")

    @property
    def embeds_from_disk(self) -> bool:
        """Say whether the embeddings stay in their prepared file. They would be a quarter of a 4-bit model's memory."""
        return self.weights == "4"

    @property
    def uses_bitsandbytes(self) -> bool:
        """Say no for 8 bits on the CPU, where Preread's own product is far faster."""
        return self.weights == "nf4" or (self.weights == "8" and not self.on_cpu)

    @property
    def cache_dtype(self) -> str:
        return "float16" if self.compute == "float32" else self.compute

    @property
    def kept_primers(self) -> int:
        """A GPU prefills a primer in a blink, and its memory is dearer."""
        return 8 if self.on_cpu else 1

    @property
    def chunk_tokens(self) -> int:
        return 256 if self.on_cpu else SEGMENT_TOKENS

    @property
    def document_limit(self) -> int:
        return self.context - self.reserve


def unpacked_tokens(width: int, on_cpu: bool) -> int:
    """Give how much of a quantised cache is unpacked at a time, in whole groups. A token has `width` keys."""
    return 512 if on_cpu else max(1, _UNPACKED_KEYS // width // SEGMENT_TOKENS) * SEGMENT_TOKENS


def value_group(head_size: int, bits: int) -> int:
    """Give how many values share a scale. They are grouped along an attention head's channels."""
    group = QUANTISATION_GROUP[bits]
    return group if head_size % group == 0 else head_size
