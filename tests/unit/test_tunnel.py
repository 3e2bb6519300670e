import asyncio
import contextlib
import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.tunnel.frames import CREDIT, DATA, END, HEADER, MAX_FRAME, OPEN, Decoder, ProtocolError
from harness.tunnel.streams import MAX_BACKLOG, MAX_STREAMS, WINDOW, Tunnel


def frame(kind, number, payload=b""):
    return HEADER.pack(kind, number, len(payload)) + payload


async def never(*_):
    await asyncio.Event().wait()


def feed(chunks, serve=never, watch=lambda tunnel: None):
    """Give a host's tunnel this input, from an end that never reads."""

    async def run():
        tunnel, source = Tunnel(serve, host=True), iter(chunks)

        async def read():
            watch(tunnel)
            return next(source, b"")

        await tunnel.run(read, never)

    asyncio.run(run())


FRAMES = st.lists(
    st.tuples(
        st.integers(1, 5), st.integers(0, 6), st.sampled_from([b"", b"{}", b"\0\0\0\1", b"x" * 99])
    )
)


@given(FRAMES, st.integers(1, 50))
def test_frames_survive_any_chunking(frames, size):
    wire, decoder = b"".join(frame(*f) for f in frames), Decoder()
    assert [
        f for at in range(0, len(wire), size) for f in decoder.feed(wire[at : at + size])
    ] == frames


@given(st.lists(st.binary(max_size=40) | FRAMES.map(lambda fs: b"".join(frame(*f) for f in fs))))
def test_any_input_ends_in_a_closed_tunnel_and_no_other_error(chunks):
    seen = []
    with contextlib.suppress(ProtocolError):
        feed(chunks, watch=seen.append)
    assert seen[0].closed.is_set() and not seen[0].streams


OPENED = frame(OPEN, 2, b"{}")


@pytest.mark.parametrize(
    ("chunks", "rule"),
    [
        ([HEADER.pack(DATA, 2, MAX_FRAME + 1)], "too large"),
        ([frame(9, 2)], "no known kind"),
        ([frame(OPEN, 1, b"{}")], "out of turn"),
        ([OPENED, OPENED], "out of turn"),
        ([frame(OPEN, 2, b"[]")], "not a JSON object"),
        ([frame(OPEN, 2, b"[" * 50_000)], "too deeply"),
        (
            [OPENED, *[frame(DATA, 2, bytes(MAX_FRAME))] * (WINDOW // MAX_FRAME + 1)],
            "without credit",
        ),
        ([OPENED, frame(END, 2), frame(DATA, 2, b"x")], "without credit"),
        ([OPENED, frame(CREDIT, 2, b"\0\0\0\1")], "was not sent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_rule_ends_the_tunnel(chunks, rule):
    with pytest.raises(ProtocolError, match=rule):
        feed(chunks)


def test_endless_opens_are_bounded_and_then_end_the_tunnel(monkeypatch):
    monkeypatch.setattr("harness.tunnel.streams.MAX_BACKLOG", 10_000)
    numbers, most = itertools.count(2, 2), []
    batches = (b"".join(frame(OPEN, next(numbers), b"{}") for _ in range(500)) for _ in range(20))
    with pytest.raises(ProtocolError, match="does not read"):
        feed(batches, watch=lambda tunnel: most.append(len(tunnel.streams)))
    assert max(most) == MAX_STREAMS


def test_writers_wait_for_an_end_that_never_reads():
    async def pour(request, stream):
        await stream.write(bytes(WINDOW))

    sizes = []
    feed(
        [frame(OPEN, 2 * n, b"{}") for n in range(1, 60)],
        pour,
        lambda t: sizes.append(len(t._backlog)),
    )
    assert MAX_BACKLOG <= max(sizes) <= MAX_BACKLOG + MAX_FRAME + HEADER.size


@contextlib.asynccontextmanager
async def pair(serve):
    there, back = asyncio.Queue(), asyncio.Queue()
    host = Tunnel(never, host=True)
    ends = [host.run(back.get, there.put), Tunnel(serve, host=False).run(there.get, back.put)]
    running = list(map(asyncio.create_task, ends))
    yield host
    for task in running:
        task.cancel()


async def echo(request, stream):
    while data := await stream.read():
        await stream.write(data)


def test_streams_do_not_mix_and_a_stalled_one_holds_up_no_other():
    async def exchange(host, seed):
        stream, sent, got = host.open({}), random.Random(seed).randbytes(3 * WINDOW), b""
        writing = asyncio.create_task(stream.write(sent))
        while len(got) < len(sent):
            got += await stream.read()
        await writing
        return got == sent

    async def run():
        async with pair(echo) as host:
            stalled = asyncio.create_task(host.open({}).write(bytes(9 * WINDOW)))
            assert all(await asyncio.gather(*(exchange(host, seed) for seed in range(8))))
            assert not stalled.done()

    asyncio.run(run())


def test_an_answer_over_the_limit_is_refused():
    async def run():
        async with pair(echo) as host:
            assert await host.call("echo", {"a": 1}, limit=99) == {"a": 1}
            with pytest.raises(ProtocolError, match="too large"):
                await host.call("echo", {"a": "x" * 99}, limit=99)

    asyncio.run(run())
