"""Writes `0.1.0/` with the command line of commit b7c8498. What it wrote is a record, and is never made again.

It ran in a checkout of that commit, as `PYTHONPATH=$PWD/app:$PWD python .../make_fixture.py /srv/example`.
"""

import io
import json
import shutil
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from preread.cli.main import main
from tests.pdfs import filler, write_pdf
from tests.tiny import CHARACTERS, CHATML, SPECIAL

ANSWER = ["The rent", " is 900", " euros.", " The text does not", " mention pets."]
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "max_position_embeddings": 2048}
HEADS = {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 32}


@torch.no_grad()
def save_model(folder, **family):
    """The model says ANSWER to anything, by so wide a margin that no processor's rounding can change a token."""
    ids = {token: number for number, token in enumerate([*SPECIAL, *CHARACTERS])}
    backend = Tokenizer(models.BPE(ids, [], unk_token="<unk>"))
    backend.decoder = decoders.Fuse()
    backend.add_special_tokens(SPECIAL)
    backend.add_tokens(ANSWER)
    special = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "<|im_end|>"}
    PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=CHATML, **special).save_pretrained(folder)
    torch.manual_seed(0)
    config = AutoConfig.for_model(vocab_size=112, initializer_range=0.05, **SIZES, **HEADS, **family)
    model = AutoModelForCausalLM.from_config(config)
    model.lm_head.weight *= 0.1
    chain = [backend.token_to_id(token) for token in ["\n", *ANSWER, "<|im_end|>"]]
    for channel, token in enumerate(chain[:-1]):
        model.model.embed_tokens.weight[token, channel] = 4
        model.lm_head.weight[chain[channel + 1], channel] = 4
    model.to(torch.bfloat16).save_pretrained(folder)


def preread(*arguments):
    with redirect_stdout(io.StringIO()) as printed:
        assert main([*arguments, "--data-dir", "data", "--json"]) == 0
    return [json.loads(line) for line in printed.getvalue().splitlines()]


def write_library():
    """Return what the commands printed of the library."""
    preread("models", "use", "llama", "--device", "cpu")
    preread("add", "flat", "documents/lease.pdf", "documents/keys.md")
    preread("add", "archive", "documents", "--watch")
    [first] = preread("ask", "flat", "What is the rent?")
    preread("ask", "flat", "And may Zoë keep a cat?", "--chat", first["chat"])
    preread("ask", "flat", "Who has the keys?", "--only", "keys.md")
    preread("ask", "archive", "How high is the rent?", "--all")
    table = preread("ask", "flat", "What is the rent?", "--each")
    settings = ["", "--kv-bits 8", "--kv-bits 4", "--weights 16", "--model sliding"]
    questions = [["flat", "What is the rent?", *setting.split()] for setting in settings]
    questions += [["archive", "How high is the rent?", "--all"]]
    asked = [[given, *preread("ask", *given, "--no-focus", "--show-prompt")] for given in questions]
    preread("storage", "limit", "3GB")
    preread("backup", "backup.zip")
    [listed] = preread("list")
    chats = [(collection["name"], chat["id"]) for collection in listed["collections"] for chat in collection["chats"]]
    exported = [preread("export", name, "--chat", chat)[0] for name, chat in chats]
    return {"list": listed, "export": exported, "each": table, "ask": asked}


def write_fixture(workplace):
    fixture = Path(__file__).resolve().with_name("0.1.0")
    workplace.mkdir()
    with chdir(workplace):
        save_model("llama", model_type="llama")
        save_model("sliding", model_type="mistral", sliding_window=48)
        write_pdf(Path("documents/lease.pdf"), "Ada Brook lets the flat to Tom Reed.", "The rent is 900 euros.")
        Path("documents/keys.md").write_text("# Schlüssel\n\nTom Reed has two keys.\n", "utf-8")
        pages = [filler(75, seed) + "." for seed in range(3)]  # together they are longer than a segment
        write_pdf(Path("documents/mill.pdf"), *pages, "The rent is 900 euros. The miller pays it in May.")
        Path("printed.json").write_text(json.dumps(write_library()) + "\n")
        shutil.make_archive("data", "zip", "data")
        shutil.rmtree("data")
    shutil.move(workplace, fixture)


if __name__ == "__main__":
    write_fixture(Path(sys.argv[1]))
