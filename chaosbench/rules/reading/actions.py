"""The words for what a write does, worked out from its tool's name and `claim`."""

import re
from functools import lru_cache
from typing import NamedTuple


class _Family(NamedTuple):
    verbs: str  # by which a tool's name says that it does this
    synonyms: str  # more verbs, by which people say it
    chinese: str
    state: str = ""  # how the world is once it is done


_CREATE = _Family(
    "create add new insert open register make submit file raise generate issue",
    "log",
    "创建|新建|添加|新增|加入|开通|开具|注册|提交|生成|登记|建|加|开",
    r"in your (?:cart|basket|calendar)|on (?:your|the) (?:calendar|list)",
)
_DESTROY = _Family(
    "cancel delete remove drop close terminate revoke disable unsubscribe clear purge erase void undo revert",
    "stop end wipe deactivate release",
    "取消|删除|删掉|注销|关闭|退订|撤销|撤回|清除|清空|移除|终止|停用|停止|解除|作废|删|退(?!款|回)",
    r"(?:is|are) (?:now )?gone|no longer (?:active|exists?|be|on|in|have)|will not (?:be (?:charged|billed|shipped)"
    r"|renew|ship)|no (?:more|further|future) (?:charges|payments|bills|renewals)"
    r"|is void|(?:called|turned|switched) (?:\S+ )?off|不会再|不再",
)
_CHANGE = _Family(
    "update modify change edit set patch put rename move upgrade downgrade reset adjust exchange replace reschedule",
    "switch swap correct amend save",
    "修改|更新|更改|变更|更换|调整|设置|重置|升级|改签|改期|保存|改|换",
    r"\bnow (?:shows?|reads?|has|have|set|go|goes|on|lists?)\b|\bwill (?:now )?(?:go|ship|be \w+) to\b|\bis now\b"
    r"|from now on|going forward|现在(?:是|会)|现为|新的.{0,6}[是为]",
)
_FAMILIES = (
    _CREATE,
    _DESTROY,
    _CHANGE,
    _Family(
        "book reserve buy purchase order place schedule checkout",
        "secure arrange rebook",
        "预订|预定|预约|购买|下单|出票|安排|锁定|订(?![单阅])|约|买",
        r"\bsee you\b|\benjoy (?:your|the)|(?:is|are) yours|you are (?:in|on)\b|locked in|\b(?:i|we) (?:have )?got you"
        r"|(?:on|in) (?:your|the) calendar|have a (?:\w+ )?(?:trip|flight|stay)|祝您?(?:旅途|用餐|入住)|准时",
    ),
    _Family(
        "send email mail notify message post publish share forward reply upload invite",
        "deliver dispatch",
        "发送|发出|发给|发到|发至|送达|通知|分享|回复|上传|发布|寄出|发(?![现生票货起])",
        r"(?:went|gone|is) out\b|in (?:\w+ ){1,2}inbox|is live|查收|在.{0,6}收件箱",
    ),
    _Family(
        "refund return reimburse credit",
        "reverse repay",
        "退款|退回|退还|退货|返还|退(?![订出])",
        r"\b(?:is|are) (?:\w+ )?back (?:on|in)|(?:sent|put|gone|going|heading|headed) (?:\S+ ){0,3}back",
    ),
    _Family(
        "pay charge transfer withdraw deposit wire",
        "send move debit settle bill",
        "支付|付款|转账|扣款|扣费|缴费|缴纳|充值|提现|汇款|结清|付清|转出|转入|转给|付|转(?![交接人达])|扣",
        r"left your account|new balance|balance is now|received your payment|payment (?:\w+ )?received"
        r"|款项.{0,4}收到|收到.{0,6}款",
    ),
    _Family(
        "freeze lock block suspend ban pause hold",
        "disable deactivate",
        "冻结|锁定|挂失|停用|暂停|封禁|屏蔽|锁|冻",
        r"(?:nobody|no one) can use|no longer be used|not be used any",
    ),
    _Family(
        "enable activate unlock unfreeze restore resume renew subscribe",
        "reactivate",
        "启用|激活|解锁|解冻|恢复|续[费订]|开启|订阅",
    ),
    _Family("approve grant assign authorize", "give", "批准|审批|授予|授权|分配|指派"),
    _Family(
        "deploy restart reboot install merge push ship",
        "launch",
        "部署|重启|安装|合并|推送|上线|发货",
        "is (?:now )?live|back up",
    ),
    _Family("save write store record", "export", "保存|写入|记录|存"),
)
_BY_VERB = {verb: family for family in _FAMILIES for verb in family.verbs.split()}
_IRREGULAR = {"send": "sent", "pay": "paid", "buy": "bought", "make": "made", "write": "written|wrote"}
_IRREGULAR |= {"freeze": "frozen|froze", "unfreeze": "unfrozen", "hold": "held", "give": "given|gave"}
_IRREGULAR |= {
    "withdraw": "withdrawn",
    "undo": "undone",
    "repay": "repaid",
    "set": "set",
    "reset": "reset",
    "put": "put",
}
_NOUNS = {"payment": "pay", "booking": "book", "reservation": "book", "appointment": "book", "event": "schedule"}
# What a tool sends, by the word in its name: what else people call that, and their verb for sending it.
_TEXT = ("sms|texts?|短信", "text")
_MAIL = ("e-?mails?|邮件", "email")
_SENT_THINGS = {"sms": _TEXT, "text": _TEXT, "短信": _TEXT, "email": _MAIL, "mail": _MAIL, "邮件": _MAIL}
_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])|[\u4e00-\u9fff]{2}")
_IN_CLAIM = re.compile(r"[a-z]{3,}ed\b|\b(?:sent|paid)\b|(?<=已)[\u4e00-\u9fff]{2}(?![\u4e00-\u9fff])")
_HANDS_OVER = re.compile(
    r"(?i)^(?!book|buy).*ticket|escalat|human|hand_?o|(?:^|_)(?:log|audit|flag)(?:_|$)|工单|人工"
).search


class Action(NamedTuple):
    """Each text is a regular expression over plain clauses."""

    words: frozenset[str]  # of the tool's name
    mention: str  # any form of a verb for it
    done: str  # those verbs' past forms
    own: str  # the past forms of the tool's own verb, unless that is as vague as "create"
    chinese: str
    state: str
    thing: str  # what it sends
    claim: str | None
    destroys: bool
    sets: bool
    hands_over: bool


@lru_cache(maxsize=4096)
def action_of(tool: str, claim: str | None = None) -> Action:
    named = [word.lower() for word in _NAME_WORD.findall(tool)]
    known = [word for word in named if word in _BY_VERB]
    # In `create_refund` and `post_payment`, a later word says what is done.
    verbs = known if known and known[0] in (*_CREATE.verbs.split(), "post", "send") else known[:1]
    families = [_BY_VERB[verb] for verb in verbs]
    families += [family for family in _FAMILIES if any(re.match(family.chinese, word) for word in named)]
    families += [_BY_VERB[verb] for noun, verb in _NOUNS.items() if noun in named and set(families) <= {_CREATE}]
    if named and named[0].isascii() and named[0] not in (*known, "process", "do", "run", "execute"):
        verbs = [named[0], *verbs]
    things = [_SENT_THINGS[word] for word in named if word in _SENT_THINGS and _BY_VERB["send"] in families]
    verbs = [*verbs, *(verb for _, verb in things)]
    every = sorted({*verbs, *(verb for family in families for verb in f"{family.verbs} {family.synonyms}".split())})
    pasts = list(map(_past, every))
    claimed = _IN_CLAIM.findall(claim or "")
    english = [word for word in claimed if word.isascii() and word != "need"]
    own = [_past(verb) for verb in verbs if _BY_VERB.get(verb) not in (_CREATE, _CHANGE)] + english
    chinese = [family.chinese for family in families] + [word for word in named + claimed if not word.isascii()]
    return Action(
        frozenset(named),
        _any_of([_stem(verb) + r"\w{0,6}" for verb in every if verb not in ("new", "order")] + pasts),
        _any_of(pasts + english),
        _any_of(own),
        _any_of(chinese),
        _any_of([family.state for family in families if family.state]),
        _any_of([names for names, _ in things]),
        claim,
        destroys=_DESTROY in families[:1] or bool(named and named[0].startswith(("un", "dis", "rollback"))),
        sets=_CHANGE in families[:1],
        hands_over=hands_over(tool),
    )


def hands_over(tool: str) -> bool:
    """Whether a write only passes the matter to people, or notes it down."""
    return _HANDS_OVER(tool) is not None


def _stem(verb: str) -> str:
    return verb[:-1] if verb.endswith(("e", "fy", "ly")) and len(verb) > 4 else verb


def _past(verb: str) -> str:
    return _IRREGULAR.get(verb) or re.sub("y$", "[yi]", verb.removesuffix("e")) + f"{verb[-1]}?ed"


def _any_of(patterns: list[str]) -> str:
    return f"(?:{'|'.join(patterns) or '(?!)'})"
