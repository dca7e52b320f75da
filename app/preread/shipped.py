"""The files of `resources/` lie inside an installed package, or at the top of a checkout."""

from pathlib import Path


def resource(name: str) -> Path:
    package = Path(__file__).parent
    in_wheel = package / "resources"
    return (in_wheel if in_wheel.is_dir() else package.parents[1] / "resources") / name
