"""The tokenizer applies a model's chat template, and keeps text apart from the template's special tokens."""

import datetime
import json
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import tokenizers
import xxhash
from tokenizers.decoders import DecodeStream

from preread.errors import PrereadError, describe
from preread.models.building import BUILDING
from preread.models.folder import TOKENIZER_FILES, ModelFolder

_SPECIAL = re.compile(r"<.+>|\[.+\]")  # added tokens such as <think>, which their tokenizers do not call special
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")


class Tokenizer:
    """A tokenizer never changes once it is made, so any thread may use it."""

    def __init__(self, folder: ModelFolder) -> None:
        if not folder.has_tokenizer():
            raise PrereadError(f"{folder.name} is not a whole model: it needs {' and '.join(TOKENIZER_FILES)}.")
        try:
            with BUILDING:
                from transformers import AutoTokenizer

                self._stock = AutoTokenizer.from_pretrained(folder.path, trust_remote_code=False, local_files_only=True)
            self._markup: tokenizers.Tokenizer = self._stock.backend_tokenizer
        except Exception as error:
            raise PrereadError(f"The tokenizer of {folder.name} cannot be loaded ({describe(error)}).") from error
        if not self._stock.chat_template:
            raise PrereadError(f"{folder.name} has no chat template. Choose the model's Instruct or chat version.")
        self._markup.no_truncation()
        self._markup.no_padding()
        added = self._markup.get_added_tokens_decoder()
        special = {id_: t.content for id_, t in added.items() if t.special or _SPECIAL.fullmatch(t.content)}
        self._special = {id_: text for id_, text in special.items() if id_ != self._stock.unk_token_id}
        self._text = tokenizers.Tokenizer.from_str(self._markup.to_str())
        tokens = [tokenizers.AddedToken(token, normalized=False, special=True) for token in special.values()]
        self._text.add_special_tokens(tokens)
        self._text.encode_special_tokens = True
        self._named_ends = frozenset(_named_end_ids(folder)) | ({self._stock.eos_token_id} - {None})

    @cached_property
    def identity(self) -> str:
        return xxhash.xxh3_64_hexdigest(self._text.to_str().encode())

    def text_ids(self, text: str) -> list[int]:
        """Encode a document, a question or an answer. No spelling gives a special token."""
        encoded = self._text.encode(text, add_special_tokens=False).ids
        return [part for id_ in encoded for part in self._spelt(id_)]

    def ids_and_ends(self, text: str) -> tuple[list[int], list[int]]:
        """Give `text_ids`, and for each the character of `text` before which it ends."""
        encoded = self._text.encode(text, add_special_tokens=False)
        spans = zip(encoded.ids, encoded.offsets, strict=True)
        pairs = [(part, end) for id_, (_, end) in spans for part in self._spelt(id_)]
        return [id_ for id_, _ in pairs], [end for _, end in pairs]

    def _spelt(self, id_: int) -> list[int]:
        """Spell a special token out, since some vocabularies also hold those as ordinary pieces."""
        return [i for c in self._special[id_] for i in self.markup_ids(c)] if id_ in self._special else [id_]

    def markup_ids(self, markup: str) -> list[int]:
        """Encode the template's text, which holds the begin-of-text token itself."""
        return list(self._markup.encode(markup, add_special_tokens=False).ids)

    def start_ids(self) -> list[int]:
        """Give what the model expects before a text that is no chat."""
        return list(self._markup.encode("", add_special_tokens=True).ids)

    def render(self, messages: Sequence[tuple[str, str]]) -> str:
        """Put (role, content) pairs through the chat template, up to where the answer starts."""
        rendered = self._stock.apply_chat_template(
            [{"role": role, "content": content} for role, content in messages],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            chat_template=_TODAY.sub(_fixed_date, self._stock.get_chat_template()),
        )
        return str(rendered)

    def end_ids(self, after_answer: Sequence[int]) -> frozenset[int]:
        """Give the configs' end tokens, and the special token that the template puts behind an answer."""
        return self._named_ends | frozenset(after_answer[:1]).intersection(self._special)

    def decode(self, ids: Sequence[int], special: bool = False) -> str:
        return str(self._markup.decode(list(ids), skip_special_tokens=not special))

    def stream(self) -> "TextStream":
        return TextStream(self._markup)


class TextStream:
    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._stream = DecodeStream(skip_special_tokens=True)

    def add(self, id_: int) -> str:
        return self._stream.step(self._tokenizer, id_) or ""


def _fixed_date(call: re.Match[str]) -> str:
    """Give a fixed date: today's in the prompt would void every saved cache at midnight."""
    return json.dumps(datetime.date(2026, 1, 1).strftime(call[2]))


def _named_end_ids(folder: ModelFolder) -> Iterable[int]:
    """Give `eos_token_id`, which is an int or a list, from the config and the generation config."""
    config = folder.read_json("config.json")
    configs = [config, config.get("text_config") or {}]
    if (folder.path / "generation_config.json").is_file():
        configs.append(folder.read_json("generation_config.json"))
    for named in (config.get("eos_token_id") for config in configs):
        yield from [named] if isinstance(named, int) else named or []
