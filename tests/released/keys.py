"""Every JSON key that release 0.1.0 prints, with its value's type. A later release may only add to them."""

PLACEMENT = {
    "device": str,
    "weights": str,
    "compute": str,
    "kv_bits": int,
    "context": int,
    "reserve": int,
    "shares": list,
}
FAILED = [{"file": str, "reason": str}]

ADD = {
    "collection": str,
    "documents": [{"file": str, "pages": int, "warnings": list}],
    "failed": FAILED,
    "tokens": int,
    "volumes": int,
    "prefilled_tokens": int,
    "cache_bytes": int,
}
TURN = {
    "question": str,
    "answer": str,
    "finish": str,
    "dropped_turns": int,
    "citations": [{"file": str, "page": int, "label": str, "unit": str, "quote": str}],
    "claims": [{"text": str, "start": int, "end": int, "verdict": str, "citations": [int], "missing": [str]}],
    "coverage": {"pages_read": int, "pages_total": int},
    "volumes": {"read": int, "total": int},
    "read": [{"file": str, "first": int, "last": int}],
    "warnings": list,
    "stats": {
        "cached_tokens": int,
        "prefilled_tokens": int,
        "generated_tokens": int,
        "restore_s": float,
        "first_token_s": float,
        "decode_tokens_per_s": float,
        "saved_s": float,
        "focus_s": float,
        "focus_tokens": int,
    },
}
ASK = TURN | {"chat": str}
PROMPT = {"prompt_ids": [int], "answer_ids": [int]}
FAILED_QUESTION = {"question": str, "error": str}
EACH = TURN | {"file": str, "chat": type(None), "stated": bool, "claims": list}
EXPORT = {"collection": str, "chat": str, "turns": [TURN]}
TEXT = {
    "file": str,
    "title": str,
    "pages": [{"page": int, "label": str, "text": str, "ocr": bool, "unit": str}],
    "warnings": [str],
}
ESTIMATE = PLACEMENT | {
    "model": str,
    "tokens": int,
    "kv_bytes_per_token": int,
    "kv_bytes": int,
    "weights_bytes": int,
    "working_bytes": int,
    "total_bytes": int,
    "free_bytes": int,
    "disk_bytes": int,
    "fits": bool,
    "fits_context": bool,
    "fits_memory": bool,
    "reserve_tokens": int,
    "read_s": float,
    "failed": FAILED,
    "volumes": {"count": int, "read_s": float, "total_bytes": int, "fits": bool},
}
COLLECTION = {
    "name": str,
    "documents": [{"file": str, "pages": int, "unit": str, "warnings": list}],
    "chats": [{"id": str, "title": str, "turns": int}],
    "watched": [str],
    "cache_bytes": int,
}
REMOVE = {"collection": str, "removed": [str], "quoting_chats": [str]}
STORAGE = {
    "folder": str,
    "used_bytes": int,
    "limit_bytes": int,
    "free_bytes": int,
    "freed_bytes": int,
    "caches": [{"collection": str, "model": str, "bytes": int}],
}
BACKUP = {"output": str, "documents": int, "bytes": int}
RESTORE = {"restored": [str], "already_there": [str]}
MODELS = {
    "models": [
        {
            "id": str,
            "in_use": bool,
            "recommended": bool,
            "downloaded": bool,
            "partly_downloaded": bool,
            "disk_bytes": int,
            "download_bytes": int | None,
            "context": int | None,
            "useful_context": int | None,
            "gated": bool | None,
            "run_with_real_weights": bool | None,
        }
    ],
    "in_use": str | None,
    "recommended": str,
}
FETCHED_MODEL = {"model": str, "folder": str}
DELETED_MODEL = {"model": str, "freed_bytes": int}
DOCTOR = {
    "ok": bool,
    "hardware": {
        "device": str,
        "name": str,
        "reason": str,
        "free_by_device": [list],
        "cores": int,
        "bf16": bool,
        "flops": float,
        "free_bytes": int,
    },
    "versions": {
        "preread": str,
        "python": str,
        "system": str,
        "torch": str,
        "transformers": str,
        "accelerate": str,
        "bitsandbytes": str,
        "safetensors": str,
        "numba": str,
        "PySide6-Essentials": str,
        "cuda": str | None,
        "driver": str | None,
    },
    "checks": [{"name": str, "status": str, "detail": str, "seconds": float, "figures": dict}],
}
BENCH = PLACEMENT | {
    "model": str,
    "hardware": str,
    "cores": int,
    "runs": [
        {
            "tokens": int,
            "prefill_s": float,
            "prefill_tokens_per_s": float,
            "save_s": float,
            "restore_warm_s": float,
            "restore_cold_s": float | None,
            "first_token_no_cache_s": float,
            "first_token_20_tokens_s": float,
            "first_token_s": float,
            "first_token_focus_s": float,
            "step_tokens_per_s": float,
            "decode_tokens_per_s": float,
            "decode_drafting_tokens_per_s": float | None,
            "estimate_bytes": int,
            "peak_bytes": int,
            "questions_to_pay_off": int | None,
        }
    ],
}
EVAL = {
    "model": str,
    "seed": int,
    "results": str,
    "best_retrieval": str,
    "questions": int,
    "off_topic": int,
    "articles": int,
    "arms": [
        {
            "arm": str,
            "questions": int,
            "gold_span": float,
            "against_best_retrieval": list | None,
            "f1": float,
            "similarity": float | None,
            "citation_accuracy": float | None,
            "right_doubted": float | None,
            "unanswerable_doubted": float | None,
            "answer_tokens": float,
            "first_token_s": float,
            "seconds": float,
        }
    ],
}
