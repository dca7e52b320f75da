"""RapidOCR comes with its models. They know Latin scripts, Chinese and Japanese."""

import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from PIL import Image

_DETECTION_PIXELS = 1280  # along the longer side
_MODELS = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reports to its maker unless this is set before it loads
    import onnxruntime
    from rapidocr import RapidOCR

    onnxruntime.disable_telemetry_events()
    # With paths given it never downloads a model.
    paths = {f"{task}.model_path": str(files("rapidocr") / "models" / name) for task, name in _MODELS.items()}
    options = {
        "Global.log_level": "critical",
        "Det.limit_type": "min",
        "Det.limit_side_len": 32,
        "Rec.rec_batch_num": 1,
        # ONNX Runtime does not heed this variable itself, and its idle threads spin.
        "EngineConfig.onnxruntime.intra_op_num_threads": 1 if os.environ.get("OMP_NUM_THREADS") == "1" else -1,
    }
    return RapidOCR(params=paths | options)


def find_lines(image: Image.Image) -> list[np.ndarray]:
    """Give each line as its four corners [4, 2], in order round it."""
    scale = min(_DETECTION_PIXELS / max(image.size), 2)
    small = image.resize((max(32, round(image.width * scale)), max(32, round(image.height * scale))))
    boxes = _engine()._load_det_model()(_pixels(small)).boxes
    return [] if boxes is None else [box * np.divide(image.size, small.size) for box in boxes]


def recognise(lines: Sequence[Image.Image]) -> list[tuple[str, float]]:
    """Give each upright line's text, and the confidence in it."""
    engine = _engine()
    from rapidocr.ch_ppocr_rec import TextRecInput

    found = engine._load_rec_model()(TextRecInput(img=[_pixels(line) for line in lines]))
    return list(zip(found.txts, map(float, found.scores), strict=True))


def _pixels(image: Image.Image) -> np.ndarray:
    return np.ascontiguousarray(np.asarray(image)[..., ::-1])
