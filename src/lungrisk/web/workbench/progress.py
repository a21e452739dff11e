"""Answer with a line of JSON for each step of a long job, and stop the job when nobody is listening."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from concurrent.futures import CancelledError
from threading import Event

from lungrisk.errors import LungriskError
from lungrisk.web.workbench.uploads import in_turn

Message = Mapping[str, str | int]
# A proxy may drop a connection that stays silent.
_LONGEST_SILENCE_SECONDS = 10


class Progress:
    """Made on the server's event loop, and told from any thread."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        # None follows the last.
        self.messages: asyncio.Queue[Message | None] = asyncio.Queue()
        self.is_abandoned = Event()

    def tell(self, stage: str, done: int = 0, *, rows: int = 0) -> None:
        if self.is_abandoned.is_set():
            raise CancelledError
        message: Message = {"stage": stage, "done": done, "rows": rows}
        self.loop.call_soon_threadsafe(self.messages.put_nowait, message)


async def streamed(job: Callable[[Progress], Iterable[Message]]) -> AsyncIterator[str]:
    """The job's progress, and then its own messages or its problem. By then it has ended, and left no file."""
    progress = Progress()
    outcome = in_turn(lambda: job(progress))
    outcome.add_done_callback(lambda _: progress.messages.put_nowait(None))
    message: Message | None = {"stage": "Waiting for an earlier file"}
    try:
        while message is not None:
            yield _as_line(message)
            message = await _next_message(progress, otherwise=message)
        for message in outcome.result():
            yield _as_line(message)
    except LungriskError as error:
        yield _as_line({"problem": str(error)})
    finally:
        progress.is_abandoned.set()
        outcome.cancel()


async def _next_message(progress: Progress, otherwise: Message) -> Message | None:
    try:
        return await asyncio.wait_for(progress.messages.get(), _LONGEST_SILENCE_SECONDS)
    except TimeoutError:
        return otherwise


def _as_line(message: Message) -> str:
    return json.dumps(message) + "\n"
