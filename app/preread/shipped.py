"""Where the files of `resources/` lie."""

from pathlib import Path


def resource(name: str) -> Path:
    package = Path(__file__).parent
    in_wheel = package / "resources"
    return (in_wheel if in_wheel.is_dir() else package.parents[1] / "resources") / name
