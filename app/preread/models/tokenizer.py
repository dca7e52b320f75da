"""The tokenizer applies a model's chat template, and keeps text apart from the template's special tokens."""

import datetime
import json
import re
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property
from typing import Any

import tokenizers
import xxhash
from tokenizers.decoders import DecodeStream

from preread.errors import PrereadError, describe
from preread.models.building import BUILDING
from preread.models.folder import TOKENIZER_FILES, ModelFolder
from preread.models.prepared import NOT_KEPT, PreparedFiles

SOURCES = (
    *TOKENIZER_FILES,
    *("chat_template.jinja", "special_tokens_map.json", "added_tokens.json", "config.json", "generation_config.json"),
)
_SPECIAL = re.compile(r"<.+>|\[.+\]")  # added tokens such as <think>, which their tokenizers do not call special
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")


class Tokenizer:
    """Any thread may use a tokenizer. What only transformers can say of it is asked once, and remembered."""

    def __init__(self, folder: ModelFolder, prepared: PreparedFiles = NOT_KEPT) -> None:
        if not folder.has_tokenizer():
            raise PrereadError(f"{folder.name} is not a whole model: it needs {' and '.join(TOKENIZER_FILES)}.")
        self._folder, self._prepared = folder, prepared
        facts = self.remembered("tokenizer", self._facts)
        self._definition: str = facts["definition"]
        self._text = _text_tokenizer(self._definition, dict(facts["special"]).values())
        self._special = {id_: text for id_, text in facts["special"] if id_ != facts["unknown"]}
        self._unwritten = frozenset(facts["unwritten"])
        self._named_ends = frozenset(facts["ends"])
        self._start_ids: list[int] = facts["start"]

    def remembered(self, name: str, make: Callable[[], Any]) -> Any:
        """Keep what follows from the tokenizer's files alone."""
        return self._prepared.remembered(name, self._folder, SOURCES, make)

    @cached_property
    def _stock(self) -> Any:
        folder = self._folder
        try:
            with BUILDING:
                from transformers import AutoTokenizer

                stock = AutoTokenizer.from_pretrained(folder.path, trust_remote_code=False, local_files_only=True)
            stock.backend_tokenizer.no_truncation()
            stock.backend_tokenizer.no_padding()
        except Exception as error:
            raise PrereadError(f"The tokenizer of {folder.name} cannot be loaded ({describe(error)}).") from error
        if not stock.chat_template:
            raise PrereadError(f"{folder.name} has no chat template. Choose the model's Instruct or chat version.")
        return stock

    def _facts(self) -> dict[str, Any]:
        self._markup = markup = self._stock.backend_tokenizer
        added = markup.get_added_tokens_decoder().items()
        return {
            "definition": markup.to_str(),
            "special": [
                (id_, token.content) for id_, token in added if token.special or _SPECIAL.fullmatch(token.content)
            ],
            "unwritten": [id_ for id_, token in added if token.special],
            "unknown": self._stock.unk_token_id,
            "ends": sorted({*_named_end_ids(self._folder), self._stock.eos_token_id} - {None}),
            "start": markup.encode("", add_special_tokens=True).ids,
        }

    @cached_property
    def _markup(self) -> tokenizers.Tokenizer:
        """This one reads special tokens. A later start needs it only for a text that spells one."""
        return tokenizers.Tokenizer.from_str(self._definition)

    @cached_property
    def identity(self) -> str:
        return str(self.remembered("identity", lambda: xxhash.xxh3_64_hexdigest(self._text.to_str().encode())))

    def text_ids(self, text: str) -> list[int]:
        """Encode a document, a question or an answer. No spelling gives a special token."""
        encoded = self._encoded(text).ids
        return [part for id_ in encoded for part in self._spelt(id_)]

    def ids_and_ends(self, text: str) -> tuple[list[int], list[int]]:
        """Give `text_ids`, and for each the character of `text` before which it ends."""
        encoded = self._encoded(text)
        spans = zip(encoded.ids, encoded.offsets, strict=True)
        pairs = [(part, end) for id_, (_, end) in spans for part in self._spelt(id_)]
        return [id_ for id_, _ in pairs], [end for _, end in pairs]

    def _encoded(self, text: str) -> Any:
        return self._text.encode_batch([text], add_special_tokens=False)[0]  # `encode` would stop the other threads

    def _spelt(self, id_: int) -> list[int]:
        """Spell a special token out, since some vocabularies also hold those as ordinary pieces."""
        return [i for c in self._special[id_] for i in self.markup_ids(c)] if id_ in self._special else [id_]

    def markup_ids(self, markup: str) -> list[int]:
        """Encode the template's text, which holds the begin-of-text token itself."""
        return list(self._markup.encode(markup, add_special_tokens=False).ids)

    def start_ids(self) -> list[int]:
        """Give what the model expects before a text that is no chat."""
        return list(self._start_ids)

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
        written = [id_ for id_ in ids if special or id_ not in self._unwritten]
        return str(self._text.decode(written, skip_special_tokens=False))

    def stream(self) -> "TextStream":
        return TextStream(self._text, self._unwritten)


class TextStream:
    def __init__(self, tokenizer: tokenizers.Tokenizer, unwritten: Container[int]) -> None:
        self._tokenizer, self._unwritten = tokenizer, unwritten
        self._stream = DecodeStream(skip_special_tokens=False)

    def add(self, id_: int) -> str:
        return "" if id_ in self._unwritten else self._stream.step(self._tokenizer, id_) or ""


def _text_tokenizer(definition: str, special: Iterable[str]) -> tokenizers.Tokenizer:
    """Give one that takes the spelling of these tokens for ordinary text."""
    tokenizer = tokenizers.Tokenizer.from_str(definition)
    tokenizer.add_special_tokens([tokenizers.AddedToken(token, normalized=False, special=True) for token in special])
    tokenizer.encode_special_tokens = True
    return tokenizer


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
