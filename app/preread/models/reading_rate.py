"""A reading rate is the arithmetic that a prefill does in a second. It is guessed until a real one has been timed."""

from preread.models.hardware import Hardware

PAGE_TOKENS = 500  # about 350 words
TYPICAL_TOKENS = 6000  # a model's speed is named for a document of this length

_FLOAT_SHARE = 0.75  # of a bare matrix product's rate
_SHORT_GAIN = 1.25  # of Preread's own product over torch's fp32, on a processor that cannot multiply bytes
_MOST_BYTE_GAIN = 8  # over fp32: beyond that, as with AMX, the rest of a step sets the pace
_OVERHEAD_FLOPS = 0.3e9  # of a token on the CPU, outside its products. A small model feels it


def guessed_rate(hardware: Hardware, weights: str, token_flops: float) -> float:
    if hardware.is_gpu:
        return hardware.flops * _FLOAT_SHARE
    rate = hardware.flops * _FLOAT_SHARE
    if weights in ("8", "4"):
        byte_ops = min(hardware.byte_ops, _MOST_BYTE_GAIN * hardware.flops)
        rate = max(hardware.flops * _SHORT_GAIN, byte_ops)
    return rate * token_flops / (token_flops + _OVERHEAD_FLOPS)


def rate_setting(hardware: Hardware, model: str, weights: str, kv_bits: int) -> str:
    return f"reading rate:{hardware.name}:{model}:{weights}:{kv_bits}"
