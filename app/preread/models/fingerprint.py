"""Hashes bind a saved cache to its model and its text."""

import hashlib
import json
import struct
from collections.abc import Sequence
from pathlib import Path

import xxhash

from preread.models.folder import TOKENIZER_FILES, ModelFolder
from preread.models.placement import Placement

CACHE_FORMAT = "preread-cache-1"

Digests = dict[str, list[str]]
"""A file's real path leads to its size and times, and the hash that it had with them."""


_TEMPLATE_FILES = (TOKENIZER_FILES[1], "chat_template.jinja")


def fingerprint_parts(folder: ModelFolder, placement: Placement, digests: Digests) -> dict[str, str]:
    """Give the parts by a user's word for each. Keep the updated `digests`, and only a changed file is hashed again."""
    files = {
        "weights": folder.weight_files(),
        "config": [folder.path / "config.json"],
        "tokenizer": [folder.path / TOKENIZER_FILES[0]],
        "chat template": [folder.path / name for name in _TEMPLATE_FILES if (folder.path / name).is_file()],
    }
    parts = {name: " ".join(_digest(path, digests) for path in paths) for name, paths in files.items()}
    return parts | {"precision": f"{placement.weights} {placement.compute} {placement.kv_bits}", "format": CACHE_FORMAT}


def fingerprint(parts: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def segment_key(model_fingerprint: str, parent: str, ids: Sequence[int]) -> str:
    content = f"{model_fingerprint}:{parent}:".encode() + struct.pack(f"<{len(ids)}I", *ids)
    return hashlib.sha256(content).hexdigest()[:32]


def _digest(path: Path, digests: Digests) -> str:
    name, status = str(path.resolve()), path.stat()
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    if digests.get(name, [""])[0] != stamp:
        with path.open("rb") as file:
            digests[name] = [stamp, hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()]
    return digests[name][1]
