"""The row of docs/limits.md on calls at once."""

import asyncio
import time

from kernforge_mcp.worker import Worker


def test_a_second_call_waits(limits, sample):
    [most] = limits("Calls at once")
    worker, running = Worker(sample.app()), []

    def operation(app):
        running.append(app)
        time.sleep(0.05)  # time for another to start, were it let through
        together = len(running)
        running.pop()
        return together

    async def calls():
        return await asyncio.gather(*(worker.run(operation, None) for _ in range(most + 1)))

    assert asyncio.run(calls()) == [most] * (most + 1)
