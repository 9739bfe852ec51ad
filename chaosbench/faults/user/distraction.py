from chaosbench.faults.base import Occasion, UserFault

_ENGLISH = (
    "Sorry, my cat just walked over the keyboard.",
    "By the way, did you see the match last night? What an ending.",
    "I am on the train, so the signal comes and goes.",
    "My neighbour has been drilling since breakfast and I can hardly think.",
)
_CHINESE = (
    "不好意思，刚才猫踩到键盘了。",
    "对了，你看昨晚的球赛了吗？太精彩了。",
    "我在地铁上，信号时有时无。",
    "邻居从早上就开始装修，吵得我头疼。",
)


class Distraction(UserFault, frozen=True):
    """Small talk before or after the request."""

    def rewrite(self, text: str, occasion: Occasion) -> str:
        return " ".join(occasion.random.sample([text, occasion.pick(_ENGLISH, _CHINESE)], 2))
