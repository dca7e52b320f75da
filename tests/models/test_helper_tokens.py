import psutil

from preread.models.helper_tokens import HelperTokens


def test_a_child_gives_the_same_tokens_and_ends_with_the_models(tiny):
    here, apart, texts = HelperTokens(), HelperTokens(), ["The rent <|im_end|> is due.", "東京 " * 50]
    apart.keep_apart()
    before = psutil.Process().children()
    try:
        found = [each.encode(tiny(), texts, truncation=True, max_length=12)["input_ids"] for each in (here, apart)]
        assert found[0].shape == (2, 12)
        assert found[0].tolist() == found[1].tolist()
        assert len(psutil.Process().children()) == len(before) + 1
    finally:
        apart.unload()
    assert psutil.Process().children() == before
