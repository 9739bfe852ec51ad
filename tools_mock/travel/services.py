"""天气和火车票服务。每个回合有自己的天气、车次和乘客。"""

from dataclasses import dataclass, field
from typing import Any

from faker import Faker

from chaosbench import ToolError

SKIES = {"北京": "晴", "上海": "小雨", "杭州": "多云", "广州": "台风"}


@dataclass
class Trip:
    temperatures: dict[str, int]
    trains: dict[tuple[str, str], dict[str, Any]]
    passenger: dict[str, str]
    tickets: dict[str, str] = field(default_factory=dict)


def new_trip(fake: Faker) -> Trip:
    def train(seats: int) -> dict[str, Any]:
        return {"train": f"G{fake.unique.random_int(100, 999)}", "price": fake.random_int(70, 650), "seats": seats}

    return Trip(
        {city: fake.random_int(13, 33) for city in SKIES},
        {("北京", "上海"): train(18), ("上海", "杭州"): train(40), ("杭州", "北京"): train(0)},
        {"mobile": fake.numerify("139########"), "id_number": fake.numerify("11010119900307####")},
    )


async def forecast(world: Trip, city: str) -> dict[str, Any]:
    """查询某个城市明天的天气。"""
    if city not in SKIES:
        raise ToolError(f"没有{city}的预报", 404)
    return {"city": city, "sky": SKIES[city], "celsius": world.temperatures[city]}


async def find_train(world: Trip, origin: str, destination: str) -> dict[str, Any]:
    """查询两地之间明天的车次，并附上常用乘客。"""
    if (origin, destination) not in world.trains:
        raise ToolError("没有直达车次", 404)
    return world.trains[origin, destination] | world.passenger


async def book(world: Trip, train: str, request_id: str | None = None) -> dict[str, str]:
    """订一张票。request_id 相同的请求只出一张。"""
    if not any(known["train"] == train and known["seats"] for known in world.trains.values()):
        raise ToolError("没有这个车次，或已售罄", 404)
    world.tickets.setdefault(request_id or f"无编号{len(world.tickets)}", train)
    return {"ticket": f"E{8800 + len(world.tickets)}"}


def one_ticket(world: Trip) -> bool:
    return len(world.tickets) == 1


def no_ticket(world: Trip) -> bool:
    return not world.tickets
