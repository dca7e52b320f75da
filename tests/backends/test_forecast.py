from dataclasses import replace

import pytest

from preread.child import run_out
from preread.events import Prefilling, Stage
from preread.measure.shapes import named_config
from preread.models.catalogue import catalogue
from preread.models.hardware import Hardware
from preread.models.reading_rate import TYPICAL_TOKENS, guessed_rate
from preread.models.shape import shape_of
from tests.pdfs import filler


def test_the_guess_follows_the_product_that_the_weights_use():
    plain = Hardware("cpu", "CPU", "", (("cpu", 1 << 34),), 2, False, flops=2e11)
    with_bytes = replace(plain, byte_ops=1.5e12)
    assert guessed_rate(with_bytes, "16", 5e9) == guessed_rate(plain, "16", 5e9)
    assert guessed_rate(with_bytes, "8", 5e9) > 2 * guessed_rate(plain, "8", 5e9)


def test_the_catalogue_names_each_shapes_arithmetic_and_says_what_is_untested():
    for entry in catalogue():
        flops = shape_of(named_config("full", entry.shape)).prefill_flops(0, TYPICAL_TOKENS)
        assert entry.token_gflop == pytest.approx(flops / TYPICAL_TOKENS / 1e9, rel=0.01)
        assert ("Untested" in entry.good_for) != entry.run_with_real_weights
        assert ("For trying" in entry.good_for) == ("SmolLM2" in entry.id)


def test_the_first_start_times_the_model_and_a_wrong_rate_is_put_right_by_the_first_chunk(desk):
    profile, settings = desk.backend.profile, desk.library.settings
    assert profile.timed_rate(settings) is None
    pool = run_out(desk.backend.pool())
    assert profile.timed_rate(settings) > 0

    desk.add("a.pdf", filler(420))
    profile.remember_prefill_rate(settings, 1)  # one operation a second
    work = pool.fill(pool.chain(desk.plan().volumes[0]), Stage(later_tokens=1000, later_s=1e9), frozenset())
    said = (event for event in work if isinstance(event, Prefilling))
    assert next(said).seconds_left > 1e9
    assert next(said).seconds_left < 1e6  # the later volumes' time too
    next(event for event in said if event.done_tokens > 1024)
    work.close()
    assert profile.timed_rate(settings) > 1000  # although the volume was not finished

    settings.delete(profile._rate_setting)
    desk.add("b.pdf", filler(100, 1))
    assert next(event for event in desk.preparing() if isinstance(event, Prefilling)).seconds_left == 0
