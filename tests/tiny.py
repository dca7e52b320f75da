"""Tiny models with random weights are saved as real ones are. Their tokenizer has one token for each character."""

import string

import torch
from tokenizers import Tokenizer, decoders, models
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

CHATML = (
    "{{ bos_token }}{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SPECIAL = ["<unk>", "<s>", "<|im_end|>", "<|im_start|>"]
CHARACTERS = string.ascii_letters + string.digits + string.punctuation + " \n"
WINDOW = 48

COMMON = {
    "vocab_size": len(SPECIAL) + len(CHARACTERS) + 1,
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "max_position_embeddings": 8192,
    "initializer_range": 0.08,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": None,
}
ALTERNATING = {
    "num_hidden_layers": 4,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "sliding_window": WINDOW,
    "tie_word_embeddings": False,
}
GEMMA4 = ALTERNATING | {"global_head_dim": 64, "num_kv_shared_layers": 2}
FAMILIES = {
    "llama": {"model_type": "llama"},
    "mistral": {"model_type": "mistral", "sliding_window": None},
    "mistral-sliding": {"model_type": "mistral", "sliding_window": WINDOW},
    "qwen2": {"model_type": "qwen2", "tie_word_embeddings": True},
    "qwen3": {"model_type": "qwen3"},
    "smollm3": {"model_type": "smollm3", "no_rope_layer_interval": 2},
    "gemma3": {"model_type": "gemma3_text", **ALTERNATING},
    "gemma4": {
        "model_type": "gemma4_text",
        "hidden_size_per_layer_input": 64,
        "vocab_size_per_layer_input": COMMON["vocab_size"],
        **GEMMA4,
    },
    "gemma4-unified": {"model_type": "gemma4_unified_text", "attention_k_eq_v": True, **GEMMA4},
    "qwen3.5": {
        "model_type": "qwen3_5_text",
        "num_hidden_layers": 4,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
        "linear_key_head_dim": 16,
        "linear_value_head_dim": 16,
    },
}
KINDS = ["llama", "gemma4", "qwen3.5"]  # between them, every kind of layer state


def tiny_config(family, **changes):
    return AutoConfig.for_model(**COMMON | FAMILIES[family] | changes)


def save_tokenizer(folder, template=CHATML):
    vocabulary = {token: number for number, token in enumerate([*SPECIAL, *CHARACTERS])}
    backend = Tokenizer(models.BPE(vocabulary, [], unk_token="<unk>"))
    backend.decoder = decoders.Fuse()
    backend.add_special_tokens(SPECIAL)
    backend.add_tokens(["<think>"])
    tokens = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "<|im_end|>"}
    PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=template, **tokens).save_pretrained(folder)


@torch.no_grad()
def make_lifelike(model):
    """Adjust fresh weights, which hide faults (zero biases, no memory) or amplify rounding (very sharp attention)."""
    for name, parameter in model.named_parameters():
        if name.endswith("A_log"):
            parameter.fill_(-5)
        elif name.endswith(("q_norm.weight", "k_norm.weight")):
            parameter.fill_(0.4)
        elif name.endswith("bias"):
            parameter.normal_(0, 0.1)
    model.lm_head.weight[: len(SPECIAL)] *= 0.01  # it never ends its answer
    return model


def save_model(folder, family="llama", seed=0, **changes):
    torch.manual_seed(seed)
    model = make_lifelike(AutoModelForCausalLM.from_config(tiny_config(family, **changes)))
    model.to(torch.bfloat16).save_pretrained(folder)
    save_tokenizer(folder)
    return folder


def stock_model(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).requires_grad_(False)


def stock_logits(model, ids, keep):
    return model(torch.tensor([list(ids)]), logits_to_keep=keep).logits[0]


def assert_greedy(model, answered, slack=0.01):
    """Assert that each token of the answer is stock transformers' likeliest, near-ties aside."""
    prompt, answer = answered.exchanges[0].prompt_ids, answered.turn.answer_ids
    logits = stock_logits(model, [*prompt, *answer[:-1]], len(answer))
    chosen = logits[range(len(answer)), list(answer)]
    assert (logits.max(-1).values - chosen).max() <= slack
