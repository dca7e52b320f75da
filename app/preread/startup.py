"""What the process sets, once, before any library that reads it is imported."""

import os

_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_XET": "1",  # a Xet transfer cannot be cancelled from Python
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "USE_HUB_KERNELS": "NO",  # transformers would fetch kernels from the hub
    "TOKENIZERS_PARALLELISM": "false",
}


def configure_process() -> None:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
