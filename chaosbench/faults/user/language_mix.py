from chaosbench.faults.base import Occasion, UserFault

_ENGLISH = (
    "麻烦尽快 handle 一下，谢谢。",
    "这个比较 urgent，拜托了。",
)
_CHINESE = (
    "Please handle this ASAP, thanks.",
    "这个很 urgent, could you double-check 一下?",
)


class LanguageMix(UserFault, frozen=True):
    """The user switches language in the middle of the turn."""

    def rewrite(self, text: str, occasion: Occasion) -> str:
        return f"{text} {occasion.pick(_ENGLISH, _CHINESE)}"
