"""The comparisons run against a stand-in for llama-server, which reports the rates that it is given."""

import json
import math
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from preread.measure import agreement
from preread.measure.peer import Peer
from tests.desk import profile_of
from tests.pdfs import filler


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, asked = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/detokenize":
            reply = {"content": server.decode(asked["tokens"])}
        else:
            prompt, held = asked["prompt"], server.held if asked["cache_prompt"] else []
            shared = next((n for n, (a, b) in enumerate(zip(prompt, held, strict=False)) if a != b), len(held))
            server.held, count, written = prompt, len(prompt) - shared, asked["n_predict"]
            server.prefilled.append(count)
            timings = {"prompt_n": count, "prompt_ms": 1000 * count / server.rates[0], "predicted_n": written}
            reply = {
                "timings": timings | {"predicted_ms": 1000 * (written - 1) / server.rates[1]},
                "completion_probabilities": [{"top_logprobs": [{"id": 0, "logprob": -1}, {"id": 1, "logprob": -9}]}],
            }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(server.says or json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve(tiny):
    servers = []

    def start(*rates):
        servers.append(server := HTTPServer(("127.0.0.1", 0), Handler))
        server.decode, server.rates = profile_of(tiny()).prompter.tokenizer.decode, rates or (1, 1)
        server.held, server.prefilled, server.says, server.url = [], [], b"", f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_each_row_is_compared_with_the_server_that_is_best_at_it(run, serve):
    reader, writer = serve(30, 4), serve(20, 5)
    found = run("bench", "--tokens", 800, "--questions", 2, "--against", reader.url, "--against", writer.url, "--json")
    [compared] = found.json["against"]
    assert compared.pop("tokens") == 800
    assert {name: (round(row["peer"]), row["url"]) for name, row in compared.items()} == {
        "prefill": (30, reader.url),
        "first_token": (30, reader.url),
        "steps": (5, writer.url),
        "answers": (5, writer.url),
    }
    for row in compared.values():
        assert row["ratio"] == pytest.approx(row["ours"] / row["peer"])
        assert row["least_ratio"] <= row["ratio"] <= row["greatest_ratio"]
    assert reader.prefilled[:3] == [512, 288, 20]


@pytest.mark.parametrize(
    ("says", "cause"),
    [
        (b"<html>", "is no llama-server"),
        (b'{"content": "other words"}', "has another vocabulary"),
        (b'{"error": {"message": "Loading model"}}', "it says: Loading model"),
        (None, "cannot be reached"),
    ],
)
def test_a_server_that_cannot_be_compared_is_refused_before_any_work(run, serve, says, cause):
    (server := serve()).says = says
    if says is None:
        server.shutdown()
        server.server_close()
    err = run("bench", "--against", server.url, status=1).err
    assert cause in err
    assert "Loading " not in err.replace("Loading model", "")


def test_a_servers_address_may_be_written_as_other_programs_take_it(serve, tiny):
    server, tokenizer = serve(), profile_of(tiny()).prompter.tokenizer
    assert Peer(server.url.removeprefix("http://") + "/v1/", tokenizer).url == server.url


def test_the_divergence_counts_the_tokens_that_are_not_listed_as_one():
    expected, found = (
        {token: math.log(share) for token, share in enumerate(each)} for each in ((0.5, 0.3), (0.4, 0.5))
    )
    assert agreement.divergence(expected, expected) == 0
    assert agreement.divergence(found, expected) == pytest.approx(
        0.5 * math.log(1.25) + 0.3 * math.log(0.6) + 0.2 * math.log(2)
    )
    assert not agreement.agrees(found, expected)


def test_agreement_is_measured_for_both_precisions_and_a_peer(serve, tiny, tmp_path, monkeypatch, capsys):
    paragraph = {"context": filler(30), "qas": [{"question": "Who?", "answers": [{"text": "x"}]}]}
    (tmp_path / "squad.json").write_text(json.dumps({"data": [{"title": "a", "paragraphs": [paragraph]}]}))
    given = [tmp_path / "squad.json", tiny(), "--read", 20, "--tokens", 32, "--against", url := serve().url]
    monkeypatch.setattr(sys, "argv", ["agreement", *map(str, given)])
    agreement.main()
    lines = dict(line.split(": ") for line in capsys.readouterr().out.splitlines())
    eight, four, peer = (
        float(lines[name].split()[-1]) for name in ("8 bits, as an answer", "4 bits, as an answer", url)
    )
    assert 0 < eight < four < peer
    assert lines[url].startswith("0.00% of 32 agree")
