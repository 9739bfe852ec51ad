import re
from typing import Annotated

from msgspec import Meta

from chaosbench.faults.base import Occasion, UserFault

_WORD = re.compile(r"(?<!\S)[A-Za-z][a-z]{3,}(?=[.,!?]?(?:\s|$))|[\u4e00-\u9fff]")
# What a pinyin keyboard offers by mistake.
_HOMOPHONES = dict(
    zip("的在吗请帮订单款查天气明要带我一下是到做", "得再嘛情邦定丹宽察添汽名药代窝以夏事道作", strict=True)
)


class Typos(UserFault, frozen=True):
    """Slips of the finger in about `share` of the words. Ids, figures and addresses stay as they are."""

    share: Annotated[float, Meta(gt=0, le=1)] = 0.15

    def rewrite(self, text: str, occasion: Occasion) -> str:
        words = list(_WORD.finditer(text))
        if not words:
            return f"{text},,"
        letters = list(text)
        for word in occasion.random.sample(words, max(1, round(len(words) * self.share))):
            if len(word[0]) == 1:
                letters[word.start()] = _HOMOPHONES.get(word[0], word[0] * 2)
                continue
            at = occasion.random.randrange(word.start() + 1, word.end() - 1)
            swapped = (text[at + 1], text[at]) if text[at] != text[at + 1] else (text[at], "")
            letters[at : at + 2] = occasion.random.choice([swapped, ("", text[at + 1]), (text[at] * 2, text[at + 1])])
        return "".join(letters)
