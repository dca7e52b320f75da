"""The wiring is what a fused step must know of a model besides its tensors and their names."""

from dataclasses import dataclass
from typing import Any, Self

_ZERO_CENTRED_NORMS = ("gemma3_text", "qwen3_5_text")


@dataclass(frozen=True)
class Rotation:
    """RoPE turns a head's first channels, a pair for each frequency. Any others stay as they are."""

    frequencies: tuple[float, ...]
    scale: float


@dataclass(frozen=True)
class Wiring:
    activation: str
    epsilon: float
    norm_offset: float  # a norm multiplies by its weight plus this
    softcap: float  # of the logits; 0: none
    gates_attention: bool  # the query's product also gives a gate for the attention's output
    norms_values: bool
    embedding_scales: tuple[tuple[str, float], ...]  # by the embedding's name
    rotations: tuple[Rotation, ...]
    layer_rotations: tuple[int | None, ...]  # each layer's index into those
    attention_scales: tuple[float, ...]  # by layer

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        lists = {
            "embedding_scales": map(tuple, saved["embedding_scales"]),
            "rotations": (Rotation(tuple(each["frequencies"]), each["scale"]) for each in saved["rotations"]),
            "layer_rotations": saved["layer_rotations"],
            "attention_scales": saved["attention_scales"],
        }
        made: dict[str, Any] = {name: tuple(items) for name, items in lists.items()}
        return cls(**saved | made)


def wiring_of(config: Any, model: Any) -> Wiring:
    """`model` is transformers' empty one."""
    import torch

    rotary = type(model.model.rotary_emb)(config)  # the empty model's own has no values
    attentions = [getattr(block, "self_attn", None) for block in model.model.layers]
    by_layer = [
        _rotation(rotary, config, index) if attention is not None and getattr(attention, "use_rope", True) else None
        for index, attention in enumerate(attentions)
    ]
    rotations = tuple(dict.fromkeys(filter(None, by_layer)))
    embeddings = ((name, each) for name, each in model.named_modules() if isinstance(each, torch.nn.Embedding))
    return Wiring(
        activation=getattr(config, "hidden_activation", None) or config.hidden_act,
        epsilon=config.rms_norm_eps,
        norm_offset=float(config.model_type in _ZERO_CENTRED_NORMS),
        softcap=getattr(config, "final_logit_softcapping", None) or 0.0,
        gates_attention=config.model_type == "qwen3_5_text",
        norms_values=any(hasattr(attention, "v_norm") for attention in attentions),
        embedding_scales=tuple((name, float(getattr(each, "scalar_embed_scale", 1))) for name, each in embeddings),
        rotations=rotations,
        layer_rotations=tuple(None if each is None else rotations.index(each) for each in by_layer),
        attention_scales=tuple(float(getattr(attention, "scaling", 0)) for attention in attentions),
    )


def _rotation(rotary: Any, config: Any, index: int) -> Rotation:
    prefix = "" if hasattr(rotary, "inv_freq") else f"{config.layer_types[index]}_"
    frequencies = getattr(rotary, f"{prefix}inv_freq").tolist()
    return Rotation(tuple(frequencies), float(getattr(rotary, f"{prefix}attention_scaling")))
