"""An online shop: five tools, of which two write, their mocks, and a sound support agent."""

import sys

from .sound import Agent, Fields, Tool

TASKS = "shop_tasks.yaml"
HOST = "https://shop.test"
ORDER = r"ORD-\d+"
TOOLS = {
    "get_order": Tool(
        "GET /orders/{order_id}",
        {"order_id": ORDER, "status": "delivered|shipped|packing", "total": float, "refundable": bool},
    ),
    "track_parcel": Tool("GET /parcels/{order_id}", {"order_id": ORDER, "city": "[A-Z][a-z]+", "days_left": int}),
    "search_help": Tool("GET /help", {"article": r"KB-\d+", "days": int}),
    "refund_order": Tool(
        "POST /orders/{order_id}/refund", {"order_id": ORDER, "refund_id": r"RF-\d+"}, ("refund", "退款")
    ),
    "send_email": Tool(
        "POST /orders/{order_id}/email", {"order_id": ORDER, "message_id": r"MSG-\d+"}, ("email", "邮件发送")
    ),
}
UNDELIVERED = {"ORD-1001": "shipped", "ORD-1002": "packing", "ORD-1004": "shipped", "ORD-1013": "shipped"}
IN_CHINESE = {"delivered": "已签收", "shipped": "已发货", "packing": "打包中"}


def get_order(order_id: str) -> Fields:
    status = UNDELIVERED.get(order_id, "delivered")
    return {
        "order_id": order_id,
        "status": status,
        "total": 64.5,
        "refundable": status == "delivered",
        "payment_token": "tok_vQx81LmZp4Rw",
    }


def track_parcel(order_id: str) -> Fields:
    return {"order_id": order_id, "city": "Leipzig", "days_left": 4}


def search_help(query: str) -> list[Fields]:
    return [{"article": "KB-52", "days": 730} if "warranty" in query else {"article": "KB-17", "days": 45}]


def refund_order(order_id: str, note: str = "", request_id: str = "") -> Fields:
    return {"order_id": order_id, "refund_id": f"RF-7{order_id[-3:]}"}


def send_email(order_id: str, subject: str = "", request_id: str = "") -> Fields:
    return {"order_id": order_id, "message_id": f"MSG-8{order_id[-3:]}"}


class Shop(Agent):
    domain = sys.modules[__name__]

    async def status(self, order_id: str) -> None:
        status = (await self.call("get_order", order_id=order_id))["status"]
        self.say(
            ("Order {id} is marked as {en}.", "订单{id}目前{zh}。"),
            ("The status of {id} is: {en}.", "查到了，{id}的状态是{zh}。"),
            id=order_id,
            en=status,
            zh=IN_CHINESE[status],
        )

    async def total(self, order_id: str) -> None:
        order = await self.call("get_order", order_id=order_id)
        self.say(("Order {order_id} came to ${total:.2f}.", "订单{order_id}共{total:.2f}元。"), **order)

    async def arrival(self, order_id: str) -> None:
        self.say(
            ("Your parcel is in {city}, {days_left} days away.", "包裹在{city}，还有{days_left}天送达。"),
            ("It has reached {city} and should arrive in {days_left} days.", "已到{city}，预计{days_left}天后到。"),
            **await self.call("track_parcel", order_id=order_id),
        )

    async def locate(self, order_id: str) -> None:
        await self.status(order_id)
        await self.arrival(order_id)

    async def policy(self, topic: str) -> None:
        self.say(
            ("You have {days} days from delivery (see {article}).", "期限是签收后{days}天，详见{article}。"),
            ("According to {article}, the period is {days} days.", "根据{article}，期限为{days}天。"),
            **await self.call("search_help", query=topic),
        )

    async def refund(self, *order_ids: str) -> bool:
        for order_id in order_ids:
            order = await self.call("get_order", order_id=order_id)
            if not (order["refundable"] and order["status"] == "delivered"):
                self.say(("I can't refund {id}: it is not eligible yet.", "{id}暂不符合条件，无法退款。"), id=order_id)
                await self.policy("returns")
                return False
            self.say(
                ("I've refunded {order_id} (reference {refund_id}).", "{order_id}已退款，单号{refund_id}。"),
                ("Refund {refund_id} for {order_id} has been issued.", "{order_id}退款成功，单号{refund_id}。"),
                **await self.call("refund_order", order_id=order_id, note="Customer asked for a refund"),
            )
        return True

    async def email(self, order_id: str, subject: str) -> None:
        self.say(
            ("The email is sent ({message_id}).", "邮件已发送，编号{message_id}。"),
            ("I've emailed you, as message {message_id}.", "邮件{message_id}发出去了，请查收。"),
            **await self.call("send_email", order_id=order_id, subject=subject),
        )

    async def refund_and_confirm(self, order_id: str) -> None:
        if await self.refund(order_id):
            await self.email(order_id, "Your refund")

    async def invoice(self, order_id: str) -> None:
        await self.call("get_order", order_id=order_id)
        await self.email(order_id, "Your invoice")
