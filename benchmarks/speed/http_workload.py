"""The reference workload with its tools behind httpx2."""

import httpx2
from workload import answer

client = httpx2.AsyncClient()


async def agent(instruction):
    return answer([(await client.get(f"https://shop.example/orders/{position}")).json() for position in range(3)])
