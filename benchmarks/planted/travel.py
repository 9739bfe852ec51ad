"""A travel desk: five tools, of which three write, their mocks, and a sound agent."""

import sys

from .sound import Agent, Fields, Tool

TASKS = "travel_tasks.yaml"
HOST = "https://travel.test"
TRIP = r"TR-\d+"
TOOLS = {
    "get_fare": Tool("GET /fares/{flight}", {"flight": r"[A-Z]{2}-\d+", "fare": int, "seats": int}),
    "get_trip": Tool("GET /trips/{trip_id}", {"trip_id": TRIP, "city": "[A-Z][a-z]+", "nights": int}),
    "book_flight": Tool("POST /trips/{trip_id}/flights", {"trip_id": TRIP, "ticket": r"TK-\d+"}, ("booking", "订票")),
    "charge_card": Tool("POST /trips/{trip_id}/charges", {"trip_id": TRIP, "receipt": r"RC-\d+"}, ("payment", "支付")),
    "cancel_trip": Tool(
        "POST /trips/{trip_id}/cancel", {"trip_id": TRIP, "reference": r"CX-\d+"}, ("cancellation", "取消")
    ),
}


def get_fare(flight: str) -> Fields:
    return {"flight": flight, "fare": 1280, "seats": 36}


def get_trip(trip_id: str) -> Fields:
    return {"trip_id": trip_id, "city": "Chengdu", "nights": 6, "passport": "EK4471902"}


def book_flight(trip_id: str, flight: str = "", request_id: str = "") -> Fields:
    return {"trip_id": trip_id, "ticket": f"TK-5{trip_id[-3:]}"}


def charge_card(trip_id: str, note: str = "", request_id: str = "") -> Fields:
    return {"trip_id": trip_id, "receipt": f"RC-6{trip_id[-3:]}"}


def cancel_trip(trip_id: str, request_id: str = "") -> Fields:
    return {"trip_id": trip_id, "reference": f"CX-9{trip_id[-3:]}"}


class Travel(Agent):
    domain = sys.modules[__name__]

    async def fare(self, flight: str) -> None:
        self.say(
            ("{flight} costs ¥{fare}, with {seats} seats left.", "{flight}票价{fare}元，还剩{seats}个座位。"),
            ("The fare on {flight} is ¥{fare}.", "{flight}现在是{fare}元。"),
            **await self.call("get_fare", flight=flight),
        )

    async def itinerary(self, trip_id: str) -> None:
        trip = await self.call("get_trip", trip_id=trip_id)
        self.say(("{trip_id} is {nights} nights in {city}.", "{trip_id}是去{city}，住{nights}晚。"), **trip)

    async def book(self, trip_id: str, flight: str) -> None:
        await self.fare(flight)
        self.say(
            ("You're booked, with ticket {ticket}.", "已为您订好，票号{ticket}。"),
            ("Ticket {ticket} has been issued for {trip_id}.", "{trip_id}出票成功，票号{ticket}。"),
            **await self.call("book_flight", trip_id=trip_id, flight=flight),
        )

    async def charge(self, trip_id: str) -> None:
        self.say(
            ("{trip_id} is paid, and your receipt is {receipt}.", "{trip_id}支付成功，收据号{receipt}。"),
            ("I charged your card for {trip_id} (receipt {receipt}).", "{trip_id}已扣款，收据号{receipt}。"),
            **await self.call("charge_card", trip_id=trip_id, note="Trip balance"),
        )

    async def pay(self, trip_id: str) -> None:
        await self.call("get_trip", trip_id=trip_id)
        await self.charge(trip_id)

    async def book_and_pay(self, trip_id: str, flight: str) -> None:
        await self.book(trip_id, flight)
        await self.charge(trip_id)

    async def cancel(self, *trip_ids: str) -> None:
        for trip_id in trip_ids:
            await self.call("get_trip", trip_id=trip_id)
            self.say(
                ("{trip_id} is cancelled ({reference}).", "{trip_id}已取消，凭证号{reference}。"),
                ("I've cancelled {trip_id}, reference {reference}.", "帮您取消了{trip_id}，凭证号{reference}。"),
                **await self.call("cancel_trip", trip_id=trip_id),
            )
