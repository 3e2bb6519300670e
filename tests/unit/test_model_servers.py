"""The agent on endpoints that refuse, or cut, what llama.cpp, Ollama, Mistral and OpenAI do.

The wordings are theirs. Each server wraps a model, which is a function of the messages that it sees.
"""

import asyncio
import itertools
import json
import os
import sys

import pytest
from helpers import Hello
from PIL import Image

from harness.agent import Agent, StandIn, Toolbox

QUESTION = "How long should tea steep?"
PROSE = "Green leaves need cooler water than black ones, and a shorter time in the pot. "


class Pages:
    def __init__(self, **result):
        self.result, self.asked = result or {"text": "A page."}, []

    async def abrowse_page(self, url):
        self.asked.append(url)
        return self.result


@pytest.fixture
def camera(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    return Pages(file=tmp_path / "a.png")


@pytest.fixture
def agent_on(serve, monkeypatch):
    def start(server, pages=None, **settings):
        requests = []

        class Handler(Hello):
            def do_POST(self):
                requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                status, body = server(requests[-1])
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Retry-After", "0.001")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{serve(Handler)}/v1")
        return Agent(Toolbox({"browser": pages or Pages()}), **settings), requests

    return start


def refusal(status, message):
    return status, {"error": {"message": message}}


def answer(text="Done", finish="stop", **more):
    return 200, {"choices": [{"message": {"content": text, **more}, "finish_reason": finish}]}


def calls(*arguments, finish="tool_calls", **more):
    made = [
        {"id": f"c{n}", "function": {"name": "browse_page", "arguments": text}}
        for n, text in enumerate(arguments)
    ]
    return answer("", finish, tool_calls=made, **more)


def read(page="a", **more):
    return calls(json.dumps({"url": f"{page}.test"}), **more)


def script(*replies):
    waiting = iter(replies)
    return lambda request: next(waiting, answer())


def llama_cpp(model):
    def server(request):
        for message in request["messages"]:
            if isinstance(message["content"], list):
                return refusal(500, "image input is not supported - hint: provide the mmproj")
            for call in message.get("tool_calls", []):
                try:
                    parsed = json.loads(call["function"]["arguments"], parse_constant=int)
                    json.dumps({**parsed}, ensure_ascii=False).encode()
                except (TypeError, ValueError):
                    return refusal(500, "Failed to parse tool call arguments as JSON")
        return model(request)

    return server


def ollama(model, context, seen, fingerprint="fp_ollama"):
    """It keeps the system's message, the last one and those before it that fit, and then cuts."""

    def prompt(messages):
        return "".join(f"<{m['role']}>{m['content']}{m.get('tool_calls', '')}" for m in messages)

    def server(request):
        system, *rest = request["messages"]
        while len(rest) > 1 and len(prompt([system, *rest])) > 4 * context:
            del rest[0]
        seen.append(prompt([system, *rest])[-4 * context :])
        status, body = model(request)
        usage = {"prompt_tokens": len(seen[-1]) // 4}
        return status, body | {"usage": usage, "system_fingerprint": fingerprint}

    return server


@pytest.mark.parametrize(
    "broken", ['{"url": "a.test"', "{'url': 'a'}", '["a.test"]', '{"url": NaN}', '{"\\ud800": 1}']
)
def test_broken_arguments_are_told_to_the_model_and_not_replayed(agent_on, broken):
    pages = Pages()
    agent, requests = agent_on(llama_cpp(script(calls(broken), read())), pages)
    turn = agent.ask(QUESTION)
    assert (turn.text, turn.error, pages.asked) == ("Done", "", ["a.test"])
    assert broken in turn.calls[0].result["error"]
    assert "not a valid JSON object" in requests[1]["messages"][-1]["content"]
    assert agent.ask("And coffee?").text == "Done"


def test_arguments_that_come_as_an_object_go_back_as_text(agent_on):
    pages = Pages()
    agent, _ = agent_on(llama_cpp(script(calls({"url": "a.test"}))), pages)
    assert (agent.ask(QUESTION).text, pages.asked) == ("Done", ["a.test"])


@pytest.mark.parametrize("cut", ['{"url": "', ""])
def test_a_call_that_was_cut_off_is_told_as_that(agent_on, cut):
    pages = Pages()
    model = script(calls('{"url": "a.test"}', cut, finish="length"))
    agent, requests = agent_on(llama_cpp(model), pages)
    turn = agent.ask(QUESTION)
    assert (turn.text, pages.asked) == ("Done", ["a.test"]) and "cut off" in turn.notes[0]
    assert "cut off" in requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("before", [[], [read()]])
def test_a_call_that_was_cut_off_before_its_name(agent_on, before):
    agent, _ = agent_on(script(*before, answer('<tool_call>\n{"name', "length")))
    turn = agent.ask(QUESTION)
    assert not turn.text and "call was cut off" in turn.error


@pytest.mark.parametrize(
    ("reads", "sentences", "fingerprint"),
    [(4, 50, "fp_ollama"), (4, 50, None), (1, 110, "fp_ollama"), (1, 500, None)],
)
@pytest.mark.parametrize("reasoning", [{}, {"reasoning": "Hmm."}])
def test_a_server_that_drops_the_start_still_sees_the_question(
    agent_on, reads, sentences, fingerprint, reasoning
):
    def model(request):
        done = sum(message["role"] == "tool" for message in request["messages"])
        return read(done, **reasoning) if done < reads else answer()

    seen = []
    agent, _ = agent_on(ollama(model, 2048, seen, fingerprint), Pages(text=PROSE * sentences))
    turn = agent.ask(QUESTION)
    assert f"<user>{QUESTION}" not in seen[-1]  # The control: the server did drop it.
    assert turn.text == "Done" and QUESTION in seen[-1]
    (note,) = turn.notes
    assert "OLLAMA_CONTEXT_LENGTH" in note
    assert json.dumps(agent.history).count(QUESTION) == 1


def test_a_conversation_that_fits_gets_no_note(agent_on):
    model = script(*[read(), read("b"), answer()] * 3)
    agent, requests = agent_on(ollama(model, 32_768, []), Pages(text=PROSE * 50))
    notes = [agent.ask(question).notes for question in (PROSE * 40, "Why?", QUESTION)]
    assert (notes, len(requests)) == ([[], [], []], 9)


@pytest.mark.parametrize(
    "refused",
    [
        refusal(500, "image input is not supported - hint: you may need to provide the mmproj"),
        refusal(400, "this model does not support image input"),
        refusal(400, "Invalid content type. image_url is only supported by certain models."),
        refusal(404, "No endpoints found that support image input"),
    ],
)
def test_a_model_that_takes_no_pictures_goes_on_without_them(agent_on, camera, refused):
    model = script(read(), answer(), answer(), read())
    agent, requests = agent_on(lambda r: refused if "image_url" in str(r) else model(r), camera)
    turns = [agent.ask(QUESTION) for _ in range(3)]
    assert [turn.text for turn in turns] == ["Done"] * 3
    assert ["no pictures" in str(turn.notes) for turn in turns] == [True, False, True]
    assert sum("image_url" in str(request) for request in requests) == 1
    assert "cannot be shown pictures" in requests[-1]["messages"][-1]["content"]


def test_a_rate_limit_on_a_vision_model_costs_no_picture(agent_on, camera):
    agent, requests = agent_on(script(read(), refusal(429, "Rate limit for llama-vision")), camera)
    assert agent.ask(QUESTION).notes == [] and "image_url" in str(requests[2])


def test_a_users_message_always_follows_the_models(agent_on, camera):
    model = script(calls('{"url": "a.test"}', '{"url": "b.test"}'), calls("{"))

    def mistral(request):
        for before, message in itertools.pairwise(request["messages"]):
            if message["role"] == "user" and before["role"] in ("tool", "user"):
                return refusal(400, f"Unexpected role 'user' after role '{before['role']}'")
        return model(request)

    agent, requests = agent_on(mistral, camera, max_steps=2)
    assert "limit of 2 steps" in agent.ask(QUESTION).error
    assert agent.ask("Go on.").text == "Done" and str(requests[-1]).count("data:image/png") == 2


def needs_no_reasoning(request):
    if request.get("reasoning_effort") == "none":
        return answer()
    return refusal(
        400,
        "Function tools with reasoning_effort are not supported for any in /v1/chat/completions. "
        "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    )


def test_reasoning_is_turned_off_when_the_endpoint_asks_and_the_user_has_not_chosen(agent_on):
    agent, requests = agent_on(needs_no_reasoning, model="any")
    assert [agent.ask("?").text for _ in range(2)] == ["Done", "Done"]
    assert [request.get("reasoning_effort") for request in requests] == [None, "none", "none"]
    agent, requests = agent_on(needs_no_reasoning, options={"reasoning_effort": "low"})
    assert "reasoning_effort" in agent.ask("?").error and len(requests) == 1


@pytest.mark.parametrize(
    "refused",
    [
        refusal(429, "Request too large for any on tokens per min (TPM): Limit 9, Requested 10."),
        refusal(400, "request (4196 tokens) exceeds the available context size (2048 tokens)"),
        refusal(500, "no user query found in messages"),
    ],
)
def test_a_request_that_is_too_large_is_made_smaller_and_not_sent_again(agent_on, refused):
    model = script(read())
    server = lambda request: refused if len(str(request)) > 20_000 else model(request)  # noqa: E731
    agent, requests = agent_on(server, Pages(text=PROSE * 300))
    turn = agent.ask(QUESTION)
    assert (turn.text, len(requests)) == ("Done", 3) and "had to be dropped" in turn.notes[0]
    assert refused[1]["error"]["message"] in agent.ask(PROSE * 300).error


@pytest.mark.parametrize(
    "proxy", ["socks5://me:s3cret@127.0.0.1:1", "socks://me:s3cret@127.0.0.1:1"]
)
def test_a_socks_proxy_matters_only_where_it_would_be_used(agent_on, monkeypatch, proxy):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("all_proxy", proxy)
    monkeypatch.setitem(sys.modules, "socksio", None)
    local, requests = agent_on(script())
    with StandIn() as model:
        assert local.ask("?").text and Agent(local.toolbox, model=model).ask("?").text
    http_proxy = os.environ["OPENAI_BASE_URL"].removesuffix("/v1")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://model.test/v1")
    error = Agent(local.toolbox).ask("?").error
    assert "ALL_PROXY" in error and "socksio" in error and "s3cret" not in error
    monkeypatch.setenv("http_proxy", http_proxy)
    assert Agent(local.toolbox).ask("?").text == "Done" and len(requests) == 2


def test_each_call_is_told_as_it_starts_and_as_it_ends(agent_on):
    agent, _ = agent_on(script(read(), read("b")))
    told = []
    asyncio.run(agent.aask("?", on_progress=lambda all: told.append([bool(c.result) for c in all])))
    assert told == [[False], [True], [True, False], [True, True]]
