"""Paces waiting requests with asyncio-throttle and with the run's own budget, and compares the two.

python benchmarks/model_pacing.py
"""

import asyncio
import time
from bisect import bisect_left

from asyncio_throttle import Throttler

from chaosbench.engine.link import local_link
from chaosbench.scenario.limits import Limits
from chaosbench.scenario.model import Scenario
from chaosbench.workers.budget import Budget, Wanted

PER_SECOND, WAITING = 100, 500


def with_budget():
    link = local_link({"budget": Budget(Scenario(limits=Limits(requests_per_minute=PER_SECOND * 60)))})

    async def acquire():
        await asyncio.sleep(link.ask("budget", Wanted("", None, True, False)).result().held)

    return acquire


PACERS = {
    "the run's budget": with_budget,
    "asyncio-throttle, a second's requests": lambda: Throttler(PER_SECOND).acquire,
    "asyncio-throttle, one request": lambda: Throttler(1, 1 / PER_SECOND).acquire,
}


async def measure(name, acquire):
    sent = []

    async def request():
        await acquire()
        sent.append(time.monotonic())

    began, cpu = time.monotonic(), time.process_time()
    await asyncio.gather(*(request() for _ in range(WAITING)))
    cpu_us = (time.process_time() - cpu) / WAITING * 1e6
    burst = max(bisect_left(sent, at + 0.1) - place for place, at in enumerate(sent))
    print(
        f"{name}: {WAITING / (sent[-1] - began):.0f} a second, at most {burst} in 0.1 s, {cpu_us:,.0f} µs of CPU each"
    )


if __name__ == "__main__":
    print(f"{WAITING} requests wait for a limit of {PER_SECOND} a second.")
    for name, pacer in PACERS.items():
        asyncio.run(measure(name, pacer()))
