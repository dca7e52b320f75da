"""Every sentence of a PDF is quoted as its page has it, and found again at its place."""

import random

import numpy as np
import pytest

from preread.backends.local.chain import chain_of
from preread.volumes.passages import split_passages
from tests.pdfs import filler


@pytest.mark.parametrize("seed", range(8))
def test_a_quote_is_the_pages_own_text_and_has_its_words_boxes(open_desk, tiny, seed):
    chance, desk = random.Random(seed), open_desk(tiny(), context=512 << seed % 3)
    forms = ["{} {}.", "“{}” café {}!", "{} costs 1,200.50 € at no{}?", "{} (it’s {})."]
    sentences = [
        chance.choice(forms).format(filler(chance.randint(2, 30), n).capitalize(), 1000 + n) for n in range(24)
    ]
    document = desk.add("a.pdf", *(" ".join(sentences[start : start + 8]) for start in range(0, 24, 8)))
    prompter, found = desk.profile.prompter, set()
    for volume in desk.plan().volumes:
        chain = chain_of(desk.library, prompter, "", volume)
        passages, ids = split_passages(chain.text), np.array(chain.tokens.ids)
        members = chain.tokens.by_passage(np.eye(len(ids), dtype=np.float32), passages).T  # [passages, tokens]
        for passage, member in zip(passages, members, strict=True):
            first, last = (prompter.tokenizer.text_ids(passage.parts[at].text) for at in (0, -1))
            assert ids[member == 1][: len(first)].tolist() == first
            assert ids[member == 1][-len(last) :].tolist() == last
        for part in (part for passage in passages for part in passage.parts):
            page, start = desk.library.documents.page(document, part.page.number), part.page.offset + part.start
            assert page.text[start : start + len(part.text)] == part.text
            boxes = page.places(start, start + len(part.text))
            assert len(boxes) == len(part.text.split())
            assert all(0 < left < right < 1 and 0 < top < bottom < 1 for left, top, right, bottom in boxes)
            found.update(n for n in range(24) if str(1000 + n) in part.text)
    assert found == set(range(24))
