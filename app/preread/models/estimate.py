"""Estimate memory, disk and time from a model's shape alone. docs/methods.md derives each term."""

from dataclasses import dataclass, replace
from math import ceil, prod

from preread.errors import PrereadError
from preread.models.embedding import EMBEDDER_MEMORY_BYTES, EMBEDDING_BYTES_A_TOKEN, embedder_name
from preread.models.entailment import VERIFIER_MEMORY_BYTES, verifier_name
from preread.models.hardware import Hardware
from preread.models.placement import (
    EXACT_FIRST_TOKENS,
    QUANTISATION_GROUP,
    SEGMENT_TOKENS,
    WATCHED_HEADS,
    Options,
    Placement,
    unpacked_tokens,
    value_group,
)
from preread.models.shape import Kind, Shape
from preread.units import format_bytes

MIB = 1 << 20
CPU_RUNTIME_BYTES = 500 * MIB  # Python, torch, transformers, Numba and a tokenizer, measured
WINDOW_BYTES = 280 * MIB  # Qt, a shown page, its threads' heaps and the Python that tokenises for the helpers
CUDA_RUNTIME_BYTES = 400 * MIB  # what the context grows by after its first kernel, and the allocator's slack
AUTO_WEIGHTS_TOKENS = 32_768  # 16-bit weights are chosen where this much text fits beside them
AUTO_CPU_TOKENS = 4096  # the same for the CPU's 8 bits: smaller volumes cost less than coarser weights do
PRIMER_TOKENS = 512  # a primer and the text behind it
DOCUMENT_END_CHECKPOINTS = 3  # kept in a volume besides the one at its end
MIN_CONTEXT = 64
MOST_DEFAULT_RESERVE = 4096

# Whether the weights shrink, and the cache's bits. A 4-bit cache costs the most in answers, so it comes last.
_FROM_BEST = [(False, 16), (False, 8), (True, 16), (True, 8), (False, 4), (True, 4)]

# nf4: half a byte, a one-byte scale for each 64 weights, and a four-byte scale for each 256 of those.
_BYTES_PER_WEIGHT = {"16": 2.0, "8": 1.0, "nf4": 1 / 2 + 1 / 64 + 4 / (64 * 256)}

# A small cache is read, written at 16 bits and read again; 4 bits become bytes first. In sizes of the 16-bit cache.
_CACHE_PASSES = {16: 1.0, 8: 17 / 32 + 2, 4: 5 / 16 + 1 + 2}


@dataclass(frozen=True)
class Estimate:
    tokens: int
    kv_bytes_per_token: int
    kv_bytes: int
    weights_bytes: int
    working_bytes: int  # the chat's reserve included
    free_bytes: int
    disk_bytes: int
    fits_context: bool
    paged_bytes: int = 0  # of the working bytes: mapped from a file, so that the system can take them back

    @property
    def total_bytes(self) -> int:
        return self.weights_bytes + self.kv_bytes + self.working_bytes

    @property
    def lacking_bytes(self) -> int:
        return max(0, self.total_bytes - self.paged_bytes - self.free_bytes)

    @property
    def fits_memory(self) -> bool:
        return not self.lacking_bytes

    @property
    def fits(self) -> bool:
        return self.fits_context and self.fits_memory


def estimate(shape: Shape, placement: Placement, hardware: Hardware, tokens: int, documents: int = 1) -> Estimate:
    return Estimate(
        tokens=tokens,
        kv_bytes_per_token=kv_bytes_per_token(shape, placement.kv_bits),
        kv_bytes=_growing_bytes(shape, placement.kv_bits, tokens) + fixed_state_bytes(shape, placement),
        weights_bytes=weights_bytes(shape, placement),
        working_bytes=_working_bytes(shape, placement) + _window_bytes(placement, hardware),
        free_bytes=hardware.free_bytes if placement.shares else hardware.free_by_device[0][1],
        disk_bytes=disk_bytes(shape, placement, tokens, documents),
        fits_context=tokens <= placement.document_limit,
        paged_bytes=_embedder_bytes(placement),
    )


def _window_bytes(placement: Placement, hardware: Hardware) -> int:
    """What is free includes all that the process holds already, so the window's part must be counted against it."""
    return WINDOW_BYTES if hardware.has_window and placement.computes_in_ram else 0


def _embedder_bytes(placement: Placement) -> int:
    return EMBEDDER_MEMORY_BYTES if placement.on_cpu and embedder_name() else 0


def embedding_bytes(tokens: int) -> int:
    """Give what the embeddings of this much text take in the library."""
    return tokens * EMBEDDING_BYTES_A_TOKEN if embedder_name() else 0


def disk_bytes(shape: Shape, placement: Placement, tokens: int, documents: int = 1) -> int:
    """Count the most checkpoints that a volume of so many tokens and documents keeps."""
    spaced = ceil(tokens / checkpoint_interval(shape, placement))
    checkpoints = min(spaced, max(documents, 1), 1 + DOCUMENT_END_CHECKPOINTS)
    segments = _growing_bytes(shape, placement.kv_bits, tokens) + _header_bytes(shape, placement, tokens)
    return segments + checkpoints * fixed_state_bytes(shape, placement)


def checkpoint_interval(shape: Shape, placement: Placement) -> int:
    """Give the tokens between two checkpoints: whole segments, which at 16 bits weigh as much as one of those."""
    segment = SEGMENT_TOKENS * kv_bytes_per_token(shape, 16)
    return SEGMENT_TOKENS * (max(1, ceil(fixed_state_bytes(shape, placement) / segment)) if segment else 16)


def prepared_bytes(shape: Shape, placement: Placement) -> int:
    """Give what the prepared weights take on disk."""
    in_ram = replace(placement, device="cpu") if placement.weights == "nf4" else placement
    unloaded = 2 * shape.embedding_parameters if placement.embeds_from_disk else 0
    return weights_bytes(shape, in_ram) + unloaded if placement.saves_weights else 0


def automatic_weights(hardware: Hardware) -> tuple[str, ...]:
    """Give the precisions that "auto" tries, the best first. Off CUDA, nf4 is several times slower than any."""
    return ("16", "nf4") if hardware.is_cuda else ("16",) if hardware.is_gpu else ("8", "4")


def context_and_reserve(longest: int, context: int | None, reserve: int | None) -> tuple[int, int]:
    """Check what the user has asked for against the model's longest context, and fill in the defaults."""
    context = context or longest
    if not MIN_CONTEXT <= context <= longest:
        raise PrereadError(
            f"A context of {context:,} tokens cannot be used: this model takes {MIN_CONTEXT} to {longest:,}."
        )
    reserve = reserve or min(context // 4, MOST_DEFAULT_RESERVE)
    if reserve >= context:
        raise PrereadError(f"A reserve of {reserve:,} tokens leaves no room for documents in a context of {context:,}.")
    return context, reserve


def place(shape: Shape, hardware: Hardware, options: Options) -> Placement:
    context, reserve = context_and_reserve(shape.context, options.context, options.reserve)
    compute = ("bfloat16" if hardware.bf16 else "float16") if hardware.is_gpu else "float32"
    (first, free), *others = hardware.free_by_device
    asked = "nf4" if options.weights == "4" and hardware.is_gpu else options.weights
    tried = [
        Placement(first, weights, compute, kv_bits=options.kv_bits, context=context, reserve=reserve)
        for weights in (automatic_weights(hardware) if asked == "auto" else [asked])
    ]
    if others:  # one card is faster than several, which cannot replay a graph; precision comes before that
        shares = (first, max(free - 2 * shape.head_parameters, 1)), *others
        tried = [placement for alone in tried for placement in (alone, replace(alone, shares=shares))]
    tokens = min(context - reserve, AUTO_WEIGHTS_TOKENS if hardware.is_gpu else AUTO_CPU_TOKENS)
    return next(
        (placement for placement in tried if estimate(shape, placement, hardware, tokens).fits_memory), tried[-1]
    )


def nearest_fit(shape: Shape, hardware: Hardware, options: Options, tokens: int) -> Options | None:
    current = place(shape, hardware, options)
    smallest = "nf4" if hardware.is_gpu else "4"
    for shrinks, bits in _FROM_BEST:
        tried = replace(options, weights=smallest if shrinks else current.weights, kv_bits=min(bits, current.kv_bits))
        if estimate(shape, place(shape, hardware, tried), hardware, tokens).fits_memory:
            return tried
    return None


def kv_bytes_per_token(shape: Shape, bits: int) -> int:
    """Give 2 x layers x KV heads x head size x bytes, over the layers whose cache grows."""
    growing = shape.growing_layers().items()
    return sum(2 * count * layer.kv_heads * layer.head_size * bits // 8 for layer, count in growing)


def formula(shape: Shape, bits: int, tokens: int) -> str:
    terms = [
        f"2 × {count} layers × {layer.kv_heads} KV heads × {layer.head_size} head size"
        f" × {tokens:,} tokens × {bits / 8:g} {'byte' if bits == 8 else 'bytes'}"
        for layer, count in shape.growing_layers().items()
    ]
    return f"{' + '.join(terms) or '0 layers that grow'} = {format_bytes(kv_bytes_per_token(shape, bits) * tokens)}"


def fixed_state_bytes(shape: Shape, placement: Placement) -> int:
    """Give the size of one checkpoint, which is the state of the sliding-window and linear layers."""
    size = 0
    for layer in shape.layers:
        if layer.kind is Kind.SLIDING:
            size += 2 * layer.window * layer.kv_heads * layer.head_size * 2
        elif layer.kind is Kind.LINEAR:
            size += prod(layer.convolution) * _compute_bytes(placement) + prod(layer.recurrence) * 4
    return size


def weights_bytes(shape: Shape, placement: Placement) -> int:
    """Give the weights' size on the device. The embeddings, and an nf4 head's 16-bit rows, stay in RAM."""
    if placement.on_cpu and placement.weights == "16":  # the output head is a packed copy, even where it is tied
        return 2 * (shape.packed_parameters + shape.other_parameters)
    if placement.uses_integers:
        rows = 0 if placement.embeds_from_disk else shape.embedding_parameters
        return shape.integer_bytes[placement.weights == "4"] + 2 * (
            shape.other_parameters - shape.embedding_parameters + rows
        )
    head, each = shape.head_parameters, _BYTES_PER_WEIGHT[placement.weights]
    plain = shape.gate_parameters + shape.other_parameters - shape.embedding_parameters
    size = (shape.linear_parameters - shape.gate_parameters) * each + plain * _compute_bytes(placement)
    if placement.weights == "nf4":
        size, rows = size + head * each, shape.embedding_parameters + head * (not shape.tied_head)
    else:
        size, rows = size + head * 2, shape.embedding_parameters - head * shape.tied_head
    return round(size) + 2 * rows * placement.computes_in_ram


def _compute_bytes(placement: Placement) -> int:
    return 4 if placement.compute == "float32" else 2


def _growing_bytes(shape: Shape, bits: int, tokens: int) -> int:
    size = kv_bytes_per_token(shape, bits) * tokens
    if bits < 16 and tokens:
        size += EXACT_FIRST_TOKENS * kv_bytes_per_token(shape, 16)
        for layer, count in shape.growing_layers().items():
            key_groups = ceil(tokens / QUANTISATION_GROUP[bits]) * layer.head_size
            value_groups = tokens * layer.head_size // value_group(layer.head_size, bits)
            size += count * layer.kv_heads * (key_groups + value_groups) * 4  # a 16-bit scale and offset each
    return size


def _header_bytes(shape: Shape, placement: Placement, tokens: int) -> int:
    tensors = shape.growing_layers().total() * (2 if placement.kv_bits == 16 else 4)
    return ceil(tokens / SEGMENT_TOKENS) * (280 + 82 * tensors)


def temporary_bytes(shape: Shape, placement: Placement) -> int:
    """Give the most that one chunk's tensors hold at once. The factors are counted by `preread.measure.budgets`."""
    rows = placement.chunk_tokens * _compute_bytes(placement)
    query = shape.heads * max(layer.head_size for layer in shape.layers)
    # bitsandbytes unpacks one matrix at a time.
    unpacked = shape.hidden * shape.intermediate * _compute_bytes(placement) if placement.uses_bitsandbytes else 0
    phases = [rows * 2 * shape.intermediate + unpacked, rows * 14 * query]
    for layer in set(shape.layers):
        if layer.kind is Kind.LINEAR:
            phases.append(rows * (3 * layer.convolution[0] + 11 * layer.recurrence[0] * layer.recurrence[2]))
        elif layer.kind is Kind.FULL and placement.kv_bits < 16:
            width = layer.kv_heads * layer.head_size
            block = 2 * width * unpacked_tokens(width, placement.on_cpu) * _compute_bytes(placement)
            phases.append(rows * 11 * query + block)
    return rows * 3 * shape.hidden + max(phases)


def small_cache_slowdown(shape: Shape, placement: Placement, tokens: int) -> float:
    """Give the bytes that a card moves for one token of an answer, as a multiple of those with a 16-bit cache."""
    others = weights_bytes(shape, placement) + 2 * fixed_state_bytes(shape, placement)
    exact = kv_bytes_per_token(shape, 16) * tokens
    return (others + exact * _CACHE_PASSES[placement.kv_bits]) / (others + exact)


def fork_bytes(shape: Shape, placement: Placement) -> int:
    """Give what each further answer of a batch takes: a question, a long answer, and its own fixed state twice."""
    return SEGMENT_TOKENS * kv_bytes_per_token(shape, 16) + 2 * fixed_state_bytes(shape, placement)


def _working_bytes(shape: Shape, placement: Placement) -> int:
    queries = 2 * WATCHED_HEADS * max((layer.head_size for layer in shape.growing_layers()), default=0)
    reserve = max(placement.reserve, SEGMENT_TOKENS) * (kv_bytes_per_token(shape, 16) + queries)
    activations = temporary_bytes(shape, placement)
    primers = placement.kept_primers if shape.takes_steps else 0
    reserve += primers * (PRIMER_TOKENS * kv_bytes_per_token(shape, 16) + fixed_state_bytes(shape, placement))
    if placement.on_cpu:  # the two copies of the fixed state that a chat goes back to lie in RAM
        runtime = CPU_RUNTIME_BYTES + (VERIFIER_MEMORY_BYTES if verifier_name() else 0)
        runtime += _embedder_bytes(placement)
        return reserve + activations + runtime + 2 * fixed_state_bytes(shape, placement)
    return reserve + activations + CUDA_RUNTIME_BYTES * max(1, len(placement.shares))
