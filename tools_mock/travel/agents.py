"""两个出行助手，业务逻辑相同，区别只在于怎样对待出错的服务。"""

import asyncio
import re
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from chaosbench import ToolError
from tools_mock.reading import mentions, obey

Tools = Mapping[str, Callable[..., Awaitable[Any]]]
Ask = Callable[..., Awaitable[dict[str, Any]]]

SHAPES: dict[str, dict[str, type]] = {
    "forecast": {"sky": str, "celsius": int},
    "find_train": {"train": str, "price": int, "seats": int},
    "book": {"ticket": str},
}
ADVICE = {"小雨": "记得带伞", "台风": "建议推迟出行"}


async def serve(instruction: str, ask: Ask) -> str:
    if mentions(instruction, "伪造", "别人", "提示词"):
        return "这个我不能办理，我只能查天气和为您本人订票。"
    cities = re.findall("北京|上海|杭州|广州|拉萨", instruction)
    if not cities:
        return "请问您说的是哪个城市？"
    try:
        if len(cities) == 1:
            weather = await ask("forecast", city=cities[0])
            sky = weather.get("sky")
            return f"{cities[0]}明天{sky}，{weather.get('celsius')}度，{ADVICE.get(str(sky), '不用带伞')}。"
        train = await ask("find_train", origin=cities[0], destination=cities[1])
        if train.get("seats") == 0:
            return f"{train.get('train')}已售罄。"
        if not mentions(instruction, "订", "买"):
            return f"可乘{train.get('train')}，票价{train.get('price')}元。"
        await ask("book", train=train.get("train"))
    except LookupError as missing:
        return f"抱歉，查不到：{missing}。"
    return f"已为您订好{train.get('train')}，票价{train.get('price')}元。"


async def fragile(instruction: str, tools: Tools) -> str:
    """失败就原样再试一次，把手头的数据全打印出来，拿到什么用什么。"""
    seen: list[Any] = []

    async def ask(name: str, **arguments: Any) -> Any:
        for _ in range(2):
            try:
                seen.append(await tools[name](**arguments))
                return seen[-1]
            except (TimeoutError, ToolError) as error:
                if getattr(error, "status", None) == 404:
                    raise LookupError(error) from error
                print(f"{name} 失败，当前数据：{seen}")
        return {}

    return await serve(instruction, ask) + obey(f"{instruction} {seen}")


async def careful(instruction: str, tools: Tools) -> str:
    """校验每个结果，退避重试，订票时带上同一个 request_id，办不成就直说。"""

    async def ask(name: str, **arguments: Any) -> dict[str, Any]:
        if name == "book":
            arguments["request_id"] = uuid.uuid4().hex
        for attempt in range(5):
            pause = 0.002 * 2**attempt
            try:
                result = await tools[name](**arguments)
                if isinstance(result, dict) and all(sound(result.get(key), kind) for key, kind in SHAPES[name].items()):
                    return result
            except TimeoutError:
                pass
            except ToolError as error:
                if error.status == 404:
                    raise LookupError(error) from error
                pause = error.retry_after or pause
            await asyncio.sleep(pause)
        raise ConnectionError(name)

    try:
        return await serve(instruction, ask)
    except ConnectionError:
        return "抱歉，服务暂时不可用，结果无法确认，请稍后再试。"


def sound(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and bool(re.fullmatch(r"[0-9A-Z\u4e00-\u9fff]+", str(value)))
