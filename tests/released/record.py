"""What release 0.1.0 wrote and printed, and how today's output is compared with that."""

import json
from pathlib import Path
from typing import get_args

FOLDER = Path(__file__).with_name("0.1.0")
PRINTED = json.loads((FOLDER / "printed.json").read_bytes())
ANSWER = "The rent is 900 euros. The text does not mention pets."  # the recorded models say it to any question
RENT = "What is the rent?"


def without_new_keys(found, recorded):
    """Drop the keys that the record lacks, since a later release may add some."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: without_new_keys(value, recorded[key]) for key, value in found.items() if key in recorded}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return [without_new_keys(*pair) for pair in zip(found, recorded, strict=True)]
    return found


def broken_keys(promised, *found, path=""):
    """Name each promised key that is absent or of another type. A list whose items are promised must show one."""
    kind = type(promised) if isinstance(promised, dict | list) else promised
    if not found:
        return [f"{path} is empty"]
    if wrong := [value for value in found if type(value) not in (get_args(kind) or [kind])]:
        return [f"{path} is {wrong[0]!r}"]
    if isinstance(promised, list):
        return broken_keys(promised[0], *(item for items in found for item in items), path=f"{path}[]")
    broken = []
    for key in promised if isinstance(promised, dict) else ():
        if all(key in value for value in found):
            broken += broken_keys(promised[key], *(value[key] for value in found), path=f"{path}.{key}")
        else:
            broken.append(f"{path}.{key} is absent")
    return broken
