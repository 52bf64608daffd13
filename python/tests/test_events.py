import asyncio
import json
import queue
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import mofa
from mofa import Done, LLMAgent, MoFaError, Partial, Reasoning, Text, ToolCall, ToolContext, ToolResult


@dataclass
class Note:
    text: str


def read_async(stream):
    async def listed():
        return [event async for event in stream]

    return asyncio.run(listed())


@pytest.fixture(params=[list, read_async])
def read(request):
    return request.param


def test_a_run_is_told_in_order(read):
    def price(item: str, ctx: ToolContext) -> int:
        return ctx.context[item]

    prompt = 'think call price {"item": "tea"}'
    *events, done = read(iter_only(LLMAgent(tools=[price]).events(prompt, context={"tea": 3}), read))
    assert isinstance(events[0], Reasoning)
    call, result, *texts = (event for event in events if not isinstance(event, Reasoning))
    assert (call, result) == (ToolCall(call.id, "price", {"item": "tea"}), ToolResult(call.id, "price", "3"))
    assert {type(event) for event in texts} == {Text}
    assert isinstance(done, Done)
    assert "".join(event.text for event in texts) == done.result.text == "Result: 3"
    assert done.result.trace["status"] == "done"


def iter_only(stream, read):
    """Keeps only what a loop keeps, so that nothing else holds the agent."""
    return iter(stream) if read is list else aiter(stream)


def test_a_tools_failure_is_in_its_result(read):
    def broken():
        raise ValueError("no stock")

    (result,) = (
        e for e in read(LLMAgent(tools=[broken]).events("call broken {}")) if isinstance(e, ToolResult)
    )
    assert "no stock" in result.error


@pytest.fixture
def paced_provider():
    """Streams the pieces that a test puts in its queue, until it gets None."""
    pieces = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            while (piece := pieces.get(timeout=60)) is not None:
                self.send_choice({"delta": {"content": piece}})
            self.send_choice({"delta": {}, "finish_reason": "stop"})
            self.wfile.write(b"data: [DONE]\n\n")

        def send_choice(self, choice):
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", pieces


def test_a_typed_answer_grows(paced_provider):
    url, pieces = paced_provider
    events = LLMAgent(model="compatible:m", base_url=url).events("Write.", schema=Note)
    for piece, value in [('{"te', {}), ('xt": "1', {"text": "1"}), (' 2"}', {"text": "1 2"})]:
        pieces.put(piece)
        assert next(events) == Partial(value)
    pieces.put(None)
    (done,) = events
    assert done.result.value == Note("1 2")


def test_a_corrected_answer_starts_over(agent, fake, read):
    fake.script([{"text": '{"wrong": "a b"}'}, {"text": '{"text": "c d"}'}])
    with pytest.warns(mofa.MoFaWarning, match="Asking again"):
        *partials, done = read(agent.events("Write.", schema=Note))
    assert Partial({"wrong": "a b"}) in partials
    assert (partials[-1], done.result.value) == (Partial({"text": "c d"}), Note("c d"))


def test_a_failure_ends_the_loop_with_its_trace(agent, read):
    with pytest.raises(MoFaError.LLMError) as caught:
        read(agent.events("status 400"))
    assert (caught.value.status, caught.value.trace["status"]) == (400, "failed")


def test_leaving_the_loop_frees_the_session(agent):
    for event in agent.events("hang", session="s"):
        assert event.text.startswith("Hanging")
        break
    assert agent.run("say next", session="s").text == "next"
