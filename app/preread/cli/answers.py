"""An answer as the commands print it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from preread.answering.events import Prompt
from preread.answering.markers import doubt, sources
from preread.answering.profile import Profile
from preread.library.chats import Turn


def grounds_as_text(turn: Turn) -> str:
    """The answer has streamed already, so its sources and doubts follow it."""
    doubts = [f"[{doubt(c)}] {turn.answer[c.start : c.end]}" for c in turn.grounds.claims if doubt(c)]
    return "".join(f"  {line}\n" for line in [*sources(turn), *doubts])


def prompts_as_text(profile: Profile, prompts: Sequence[Prompt]) -> str:
    return "".join(f"\nThe prompt:\n{profile.prompter.vocabulary.decode(p.ids, markers=True)}\n" for p in prompts)


def prompts_as_json(prompts: Sequence[Prompt]) -> dict[str, Any]:
    """The first finding's; where several volumes had something to say, each one's too."""
    each: list[dict[str, Any]] = [{"prompt_ids": p.ids, "answer_ids": p.answer_ids} for p in prompts]
    return each[0] | ({"prompts": each} if len(each) > 1 else {})


def turn_as_json(turn: Turn) -> dict[str, Any]:
    grounds, citations = turn.grounds, turn.grounds.citations
    return {
        "question": turn.question,
        "answer": turn.answer,
        "finish": turn.finish.value,
        "dropped_turns": turn.dropped_turns,
        "citations": [
            {"file": c.file, "page": c.page, "label": c.label, "unit": c.unit, "quote": c.quote} for c in citations
        ],
        "claims": [
            {
                "text": turn.answer[claim.start : claim.end],
                "start": claim.start,
                "end": claim.end,
                "verdict": claim.verdict.value,
                "citations": [citations.index(citation) for citation in claim.citations],
                "missing": claim.missing,
            }
            for claim in grounds.claims
        ],
        "coverage": {"pages_read": grounds.pages_read, "pages_total": grounds.pages_total},
        "volumes": {"read": grounds.volumes_read, "total": grounds.volumes_total},
        "read": [{"file": run.file, "first": run.first, "last": run.last} for run in grounds.read],
        "warnings": grounds.warnings,
        "unread_files": grounds.unread_files,
        "stats": asdict(turn.stats),
    }
