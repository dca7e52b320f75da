"""A collection's size and the room beside it are counted in pages."""

from collections.abc import Sequence
from dataclasses import dataclass

from preread.documents.text import Unit
from preread.models.reading_rate import PAGE_TOKENS
from preread.units import round_down
from preread.volumes.planning import Plan


@dataclass(frozen=True)
class Room:
    sizes: Sequence[int]  # the tokens of each volume
    limit: int  # of a volume's tokens
    own_page_tokens: float | None  # None where no document has pages

    @classmethod
    def of(cls, plan: Plan | None, sizes: Sequence[int], limit: int) -> "Room":
        """A page is as full as those of the plan's documents. Sections have no set length, so they are left out."""
        excerpts = [each for volume in (plan.volumes if plan else ()) for each in volume.excerpts]
        paged = [each for each in excerpts if each.document.unit is not Unit.SECTION]
        pages = sum({each.document.id: each.document.pages_with_text for each in paged}.values())
        return cls(sizes, limit, sum(each.cut.tokens for each in paged) / pages if pages else None)

    @property
    def page_tokens(self) -> float:
        return self.own_page_tokens or PAGE_TOKENS

    @property
    def parts(self) -> int:
        return len(self.sizes)

    @property
    def spare_pages(self) -> int:
        """Give how many more would still be read at once with the others."""
        return round_down(max(0, self.limit - sum(self.sizes)) / self.page_tokens)

    def pages(self, tokens: int) -> int:
        return max(1, round_down(tokens / self.page_tokens))
