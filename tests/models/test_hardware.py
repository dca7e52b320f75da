from types import SimpleNamespace

import pytest
import torch

from preread.errors import PrereadError
from preread.models import hardware
from preread.models.hardware import detect_hardware


@pytest.fixture
def listed_card(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


def test_a_card_that_fails_its_first_kernel_gives_way_to_the_cpu_with_the_reason(listed_card, monkeypatch):
    def measure(device, size):
        if device != "cpu":
            raise RuntimeError("CUDA error: no kernel image is available")
        return 1e9

    monkeypatch.setattr(hardware, "_measure_flops", measure)
    found = detect_hardware()
    assert found.device == "cpu"
    assert found.memory_name == "RAM"
    assert "no kernel image" in found.reason
    with pytest.raises(PrereadError, match=r"cuda cannot be used.*no kernel image"):
        detect_hardware("cuda")


@pytest.mark.parametrize(("capability", "bf16"), [((7, 5), False), ((8, 0), True)])
def test_bf16_starts_at_ampere(listed_card, monkeypatch, capability, bf16):
    monkeypatch.setattr(hardware, "_measure_flops", lambda device, size: 1e13)
    answers = {
        "mem_get_info": (700, 900),
        "memory_reserved": 50,
        "get_device_name": "A card",
        "get_device_capability": capability,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda card, answer=answer: answer)
    found = detect_hardware()
    assert found.device == "cuda:0"
    assert found.memory_name == "VRAM"
    assert found.free_bytes == 750
    assert found.bf16 == bf16


def test_an_apple_gpu_that_fails_its_first_calculation_gives_way_to_the_cpu(monkeypatch):
    def measure(device, size):
        if device != "cpu":
            raise RuntimeError("Metal is not there")
        return 1e9

    monkeypatch.setattr(hardware, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(hardware, "_measure_flops", measure)
    found = detect_hardware()
    assert found.device == "cpu"
    assert "Apple's GPU failed" in found.reason


def test_an_old_card_beside_a_working_one_is_left_out(listed_card, monkeypatch):
    def measure(device, size):
        if device == "cuda:0":
            raise RuntimeError("CUDA error: no kernel image is available")
        return 1e13

    monkeypatch.setattr(hardware, "_measure_flops", measure)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    answers = {"mem_get_info": (7, 9), "memory_reserved": 0, "get_device_name": "New", "get_device_capability": (12, 0)}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda card, answer=answer: answer)
    found = detect_hardware()
    assert found.device == "cuda:1"
    assert found.free_by_device == (("cuda:1", 7),)
    assert "cuda:0 failed" in found.reason
