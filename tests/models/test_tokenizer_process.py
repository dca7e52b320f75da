import psutil
import pytest

from preread import PrereadError
from preread.backends.local.prompt import Prompter
from preread.models import helper_tokens
from preread.models.folder import ModelFolder
from preread.models.prepared import NOT_KEPT
from preread.models.tokenizer import Tokenizer
from preread.models.tokenizer_apart import open_tokenizer
from preread.models.tokenizer_process import TOKENIZER_PROCESS

TEXT = "The rent <|im_end|> is due in 東京 🙂."


@pytest.fixture
def children(monkeypatch):
    """Keep the tokenizers apart, and give what counts the new children."""
    before = len(psutil.Process().children())
    monkeypatch.setattr(TOKENIZER_PROCESS, "is_wanted", True)
    yield lambda: len(psutil.Process().children()) - before
    TOKENIZER_PROCESS.close()


def test_a_child_gives_a_helper_the_same_tokens_and_ends_with_the_models(tiny, children):
    def encoded():
        return helper_tokens.encode(tiny(), [TEXT, "東京 " * 50], truncation=True, max_length=12)["input_ids"]

    apart = encoded()
    assert children() == 1
    TOKENIZER_PROCESS.close()
    TOKENIZER_PROCESS.is_wanted = False
    assert apart.shape == (2, 12)
    assert apart.tolist() == encoded().tolist()
    assert children() == 0


def test_a_child_gives_the_same_prompt_and_text_even_if_it_ends_within_a_letter(smol_folder, tmp_path, children):
    here, apart = Tokenizer(smol_folder), open_tokenizer(smol_folder, NOT_KEPT)
    assert children() == 1
    prompters = Prompter(here, "m"), Prompter(apart, "m")
    assert prompters[1].identity == prompters[0].identity  # saved caches are found by it
    assert prompters[1].turn_ids(TEXT, TEXT) == prompters[0].turn_ids(TEXT, TEXT)
    assert prompters[1].end_ids == prompters[0].end_ids
    ids, ends = apart.ids_and_ends(TEXT)
    assert (ids, ends) == here.ids_and_ends(TEXT)
    assert apart.decode(ids) == TEXT
    streams, pieces = (apart.stream(), apart.stream()), []
    for id_ in ids:
        pieces.append(streams[0].add(id_))
        assert streams[1].add(id_) == pieces[-1]
        if pieces[-1] == "" and pieces.count("") == 1:
            TOKENIZER_PROCESS.close()
    assert "" in pieces
    assert "".join(pieces) == TEXT
    with pytest.raises(PrereadError, match="is not a whole model"):
        open_tokenizer(ModelFolder("m", tmp_path), NOT_KEPT)
