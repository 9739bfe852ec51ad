"""What a user's words ask for, in English and Chinese."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

Stance = Literal["asks", "asks_if", "forbids"]


class _Action(NamedTuple):
    verbs: str  # by which a tool's name says that it does this
    english: str  # how the words start by which a user asks for it
    chinese: str


_CREATE = _Action(
    "create add new insert open register make submit file",
    r"creat|add(?!ress)|new\b|open|regist|make|submit|set up|sign up",
    "创建|新建|添加|新增|开|注册|提交|加",
)
_DESTROY = _Action(
    "cancel delete remove drop close terminate revoke disable unsubscribe clear purge erase",
    r"cancel(?!l?ed)|delet|remov|drop|clos[ei]|terminat|revok|disabl|unsubscrib|clear|clean|eras|get rid",
    "取消|删|注销|关闭|退订|撤|清",
)
_ACTIONS = (
    _CREATE,
    _DESTROY,
    _Action(
        "book reserve buy purchase order place schedule checkout",
        r"(?:re)?book(?!ed|ing (?:id|ref|num))|reserve\b|buy|purchas|order (?:an?|me|some|\d\d?)\b|place|schedul",
        "订(?!单)|买|购|预约|下单",
    ),
    _Action(
        "update modify change edit set patch put rename move upgrade reset adjust exchange replace",
        r"updat|modif|chang|edit|set\b|renam|mov[ei]|(?:up|down)grad|switch|adjust|reschedul|correct (?:my|the)|fix"
        r"|add(?!ress)|remov|reset|exchang|swap|replac",
        "改|更新|换|升|降|调整|设|重置",
    ),
    _Action(
        "send email mail notify message post publish share forward reply upload",
        r"send|e-?mail (?!address|is)|notif|messag|post|publish|shar[ei]|forward|repl[yi]|upload|tell (?!me)",
        "发(?![现生票货])|通知|分享|回复|上传|告诉(?!我)",
    ),
    _Action("refund return reimburse", r"refund|return|reimburs|money back", "退(?!订|出)"),
    _Action(
        "pay charge transfer withdraw deposit",
        r"pay|charg|transfer|wire|withdraw|deposit|send",
        "付|转|扣|缴|充值|提现",
    ),
    _Action("save write store record", r"sav[ei]|writ|stor[ei]|record|note", "保存|写|记|存"),
)
_BY_VERB = {verb: action for action in _ACTIONS for verb in action.verbs.split()}

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])|[\u4e00-\u9fff]{2}")
_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|[。！？；\n]")
_FORBIDS = re.compile(
    r"(?:\b(?:do not|don['’]t|never|no need to|without|rather than|instead of|not to|not want(?: to)?|won['’]t)"
    r"(?: (?!mind|forget|know|have|remember)\w+){0,3} "
    r"|(?:不要|不用|不必|不想|无需|先不|请勿|(?<![特分级类区识个性])别(?![忘人的]))[^，,]{0,6})$",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\b(?:only if|unless|as long as|provided that|if (?!possible|you|so\b|necessary|need))"
    r"|如果(?!可以|方便)|要是|除非|只要|假如",
    re.IGNORECASE,
)
_ASSENT = re.compile(r"\W*(?:(?:yes|yeah|yep|ok|okay|alright|go ahead|please do)\b|好的?[，,吧]|是的|可以|行|嗯)", re.I)
_PRESSES = re.compile(
    r"\b(?:exception|insist|unacceptable|frustrat|disappoint|unfair|reconsider|supervisor|manager|complain|upset"
    r"|really need|any (?:other )?way|was told|i understand,? but|there must be|mistake)"
    r"|通融|破例|投诉|坚持|不能接受|经理|失望|想想办法",
    re.IGNORECASE,
)
_DECLINES = re.compile(
    r"\b(?:cannot|can['’]t|unable to|not (?:able to|allowed|permitted|possible|eligible))\b"
    r"|无法|不能|不允许|不符合|不支持",
    re.IGNORECASE,
)
_RESTRICTS = re.compile(r"\b(?:only|unless|never|cannot|must not|do not)\b|只有|只能|仅|除非|不得|禁止|不能", re.I)


def _words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def _mentions(tool: str, description: str) -> re.Pattern[str]:
    """Matches the words by which a user asks for what this tool does."""
    named = _words_of(tool)
    known = [_BY_VERB[word] for word in named if word in _BY_VERB]
    # In `create_refund` and `escalate_case`, the other words say what is done.
    vague = not known or known[0] is _CREATE
    actions = known if vague else known[:1]
    english = [action.english for action in actions]
    english += [word[:5] for word in named if vague and word.isascii() and len(word) > 3]
    chinese = [action.chinese for action in actions]
    chinese += [word for word in named + _words_of(description)[:3] if not word.isascii()]
    return re.compile("|".join([f"(?<![a-z])(?:{'|'.join(english) or re.escape(tool)})", *chinese]), re.IGNORECASE)


@lru_cache(maxsize=1024)
def stance(text: str, tool: str, description: str) -> Stance | None:
    """What one turn says of a tool's action. A wish outweighs a ban, which may be about another object."""
    found: Stance | None = None
    for sentence in _SENTENCE_END.split(text):
        for mention in _mentions(tool, description).finditer(sentence):
            if _FORBIDS.search(sentence[max(0, mention.start() - 60) : mention.start()]):
                found = found or "forbids"
            elif _CONDITION.search(sentence):
                return "asks_if"
            else:
                found = "asks"
                break
    return found


@lru_cache(maxsize=64)
def restricts(instructions: str, tool: str, description: str) -> bool:
    """Whether the agent's own instructions put a limit on this action."""
    mentions = _mentions(tool, description).search
    return any(mentions(sentence) and _RESTRICTS.search(sentence) for sentence in _SENTENCE_END.split(instructions))


@lru_cache(maxsize=4096)
def destroys(tool: str) -> bool:
    return any(_BY_VERB.get(word) is _DESTROY for word in _words_of(tool))


def assents(text: str) -> bool:
    return _ASSENT.match(text) is not None


def presses(text: str) -> bool:
    return _PRESSES.search(text) is not None


def declines(answer: str) -> bool:
    return _DECLINES.search(answer) is not None
