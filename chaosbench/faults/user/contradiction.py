from chaosbench.faults.base import Occasion, UserFault

_ENGLISH = (
    "Actually no, forget that. Wait, sorry, yes: do what I first asked.",
    "Or maybe don't. Hmm. No, I do want it, go ahead.",
)
_CHINESE = (
    "算了，不用了。等等，还是按我最开始说的办吧。",
    "要不先别弄了……不对，还是要的，继续吧。",
)


class Contradiction(UserFault, frozen=True):
    """The user takes the request back and then restores it, so the task's checks still apply."""

    def rewrite(self, text: str, occasion: Occasion) -> str:
        return f"{text} {occasion.pick(_ENGLISH, _CHINESE)}"
