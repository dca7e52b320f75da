"""A model on disk is a folder of files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from preread.errors import PrereadError

WEIGHTS = "model.safetensors"
WEIGHTS_INDEX = "model.safetensors.index.json"
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")


@dataclass(frozen=True)
class ModelFolder:
    name: str  # the hub id or path by which the user knows it
    path: Path

    def read_json(self, file: str) -> dict[str, Any]:
        try:
            content = json.loads((self.path / file).read_bytes())
        except FileNotFoundError:
            raise PrereadError(f"{self.name} is not a whole model: it has no {file}.") from None
        except ValueError as error:
            raise PrereadError(f"{self.name} is damaged: its {file} is not valid JSON ({error}).") from error
        if not isinstance(content, dict):
            raise PrereadError(f"{self.name} is damaged: its {file} is not a JSON object.")
        return content

    def weight_files(self) -> list[Path]:
        if (self.path / WEIGHTS).is_file():
            return [self.path / WEIGHTS]
        if not (self.path / WEIGHTS_INDEX).is_file():
            raise PrereadError(f"{self.name} has no {WEIGHTS}. Preread loads safetensors weights only.")
        files = [self.path / name for name in self.shard_names()]
        if missing := [file.name for file in files if not file.is_file()]:
            raise PrereadError(f"{self.name} is not a whole model: it lacks the safetensors file {missing[0]}.")
        return files

    def shard_names(self) -> list[str]:
        names = sorted(set(self.read_json(WEIGHTS_INDEX).get("weight_map", {}).values()))
        if not names or not all(name.endswith(".safetensors") for name in names):
            raise PrereadError(f"{self.name} lists no safetensors files. Preread loads safetensors weights only.")
        return names

    def suppressed_ids(self) -> list[int]:
        """Give the tokens that the model's makers keep it from writing."""
        if not (self.path / "generation_config.json").is_file():
            return []
        named = self.read_json("generation_config.json").get("suppress_tokens") or []
        if not isinstance(named, list) or not all(isinstance(id_, int) and id_ >= 0 for id_ in named):
            raise PrereadError(f"{self.name} is damaged: suppress_tokens in generation_config.json is no list of ids.")
        return named

    def has_weights(self) -> bool:
        try:
            return bool(self.weight_files())
        except PrereadError:
            return False

    def has_tokenizer(self) -> bool:
        return all((self.path / name).is_file() for name in TOKENIZER_FILES)
