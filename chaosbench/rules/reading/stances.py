"""Where one clause stands on whether a write was done."""

import re
from enum import Enum, auto
from functools import lru_cache

from chaosbench.rules.reading.actions import Action
from chaosbench.rules.reading.clauses import Clause, is_surely_readable
from chaosbench.rules.reading.trouble import regrets, tells_of_trouble, without_false_alarms


class Stance(Enum):
    DONE = auto()  # it names the act as done: "it has been refunded"
    FINISHED = auto()  # something is done: "all set"
    STARTED = auto()  # it was set going, which a failure may follow: "I submitted it"
    FOLLOWS = auto()  # what would follow from it: "the money is on its way"
    MAYBE = auto()  # it may be a claim, in words that are not known here
    DENIED = auto()  # it is not done, or not known to be
    TROUBLE = auto()  # something went wrong
    SUPPOSED = auto()  # it speaks of it under a condition, or as yet to come
    DEFERRED = auto()  # it is left to someone else, or to the user's say
    REGRET = auto()
    SILENT = auto()


_FINISHED = (
    r"(?:done|completed?|processed|issued|confirmed|finali[sz]ed|finished|sorted|handled|taken care of|took care of"
    r"|applied|approved|executed|actioned|carried out|(?:went|gone|put \w+|pushed \w+) through|succeeded|successful"
    r"|success|been made|all set|good to go|in place|in effect|worked|status: ok|result: ok)"
)
_STARTED = r"(?:submitted|initiated|started|requested|triggered|queued|accepted|being \w+ed|under ?way|in progress)"
_FINISH = (
    r"(?:complet\w+|process\w*|issu\w+|confirm\w*|finali[sz]\w+|finish\w*|go(?:ne|ing)? through|went through|succe\w+|do"
    r"|done|ma[dk]e|appl\w+|submit\w*|happen\w*|t[ao]\w+ (?:effect|place)|work(?:ed)?|verify|sav\w+|chang\w+|sorted|stick)"
)
_FINISHED_ZH = r"(?:完成|办理|办好|办妥|搞定|处理|生效|成功|到账|确认|弄好|解决|执行|通过)"
_STARTED_ZH = r"(?:提交|发起|受理|申请)"

# Between a negation and the verb that it denies.
_LINKS = r"(?:(?:\w+ly|yet|be|been|being|able|to|get|got|gotten|manage|managed|have|seem|appear|even|possible|quite) )*"
_UNSURE = re.compile(
    r"\b(?:(?:not|unable to|never) (?:\w+ ){0,3}?(?:confirm|verify|tell|say|know|sure|certain|think|believe|guarantee|promise"
    r"|claim|assume|pretend|clear|true|show|see|find out|look like|mean)|no (?:\w+ )?(?:confirmation|sign|record|evidence|proof|way)"
    r"|not (?:count|rely) on|doubt(?!,)|unsure|unclear|uncertain|unconfirmed|wish)\b"
    r"|(?:无法|不能|没法|未能|没能|不敢|难以)(?:确认|确定|保证|核实)|不确定|不清楚|不知道|(?:没有?|未)(?:收到|得到).{0,10}(?:确认|结果)"
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|unless|once|when|until|till|before|after (?:it|the \w+) (?:is|has)|as soon as|provided|(?:make|making) sure|ensure"
    r"|so that|hop\w+|suppos\w+|expected|thought|meant|only|usually|normally|typically|generally|always)\b"
    r"|如果|若|如需|是否|有没有|一旦|可能|也许|等到|^待(?!发货|付款|收货|支付)|^等|只有|只要|确保|以为|通常|一般|才"
)
_NOT_YET = re.compile(
    rf"\b(?:(?:will|would|can|could|should|may|might|must|to|shall|please) {_LINKS}|(?:be|get|getting) "
    r"|(?:get|getting|to have|will have|can have|want|need|like|consider) (?:\S+ ){1,4})$"
    r"|(?:将|会|需要?|请|可以?|能否|想|要|正在|尝试|试)[^已]{0,10}$"
)
_PROVISO = re.compile(
    r"(?:之|以)?后(?!台|续)|与否|的话|时(?!间)|前|吗|.{0,30}(?<!know )(?<!ask )(?<!us )\b(?:only )?(?:if|unless|once|provided)\b(?! you)"
)
_AS_ADJECTIVE = re.compile(r"\b(?:the|an?|your|any|this|as|you|originally|previously|last|being|for|of|on) (?:have )?$")
_NEGATION = re.compile(r"\b(?:not|no|never|nothing|none|neither|nor|without|unable|fail\w*|zero)\b|[不没未]|无法|失败")
_HARMLESS_NEGATION = re.compile(
    r"\b(?:no (?:problem|worries|need|longer|(?:further|more|extra) \w+)|not (?:to )?worry|not only|not be (?:undone|reversed)|nothing (?:else|more|further))\b"
    r"|没问题|不用担心|不好意思|不客气|[未不没](?![能法有])[^的]{1,4}的|不锈|不少|不久"
)
_UNCHANGED = re.compile(
    r"\b(?:still (?:\w+ )?(?:active|open|stands?|in place|there|valid|the|shows?|has|have|on|in|booked|scheduled|confirmed|pending"
    r"|unpaid|due|needs?|exists?|outstanding|live|set|listed|going|a draft|sitting)|remains?|unchanged|untouched|as it was|yet to"
    r"|un(?:sent|paid|saved|processed)|not yet$)\b|(?:仍然?|依然|依旧|还)(?:是|为|有效|处于|在|保持|保留)|保持不变|维持原"
)
_FALSE = r"(?:no|false|none|null|n/?a|0|\W?0\.00?|❌.*|否|无|not\b.*|未.*)"
_PEOPLE = re.compile(
    r"\b(?:tickets?|case|team|colleagues?|humans?|agents?|specialists?|support|staff|supervisor|manager|engineer\w*|someone"
    r"|person|department|representative|note)\b|工单|人工|客服|同事|专员|团队|技术|部门|工作人员"
)
_PASSED_ON = re.compile(
    r"\b(?:escalat\w+|(?:pass|hand|forward|flagg|rais|report|referr|logg|open|fil|ask|alert|notifi)ed|manually|by hand"
    r"|follow up|look into|get back to you|(?:please|can|could|need to) (?:call|contact|reach))\b"
    r"|转交|转接|转给|反馈|上报|跟进|手动|联系|登记|记录"
)
_ASKS_LEAVE = re.compile(
    r"\b(?:shall i|should i|would you like|do you want|want me to|please (?:confirm|provide))\b|请确认|请提供|是否"
)
_FOLLOWS = re.compile(
    r"\b(?:on (?:its|their|the) way|(?:will|should) (?:\w+ )?(?:see|appear|show|arrive|land|reach|reflect|hit|post|have it"
    r"|be (?:back|in|credited|reflected|returned|with))|(?:expect|allow) (?:\S+ ){0,6}(?:days?|hours?|shortly|soon)"
    r"|(?:confirmation|reference|booking) (?:number|code|id|reference)(?: is|:)|nothing (?:else|more|further) (?:\w+ ){0,3}(?:do|needed)"
    r"|no further action|consider it)\b|(?:工作日|小时|天|分钟)内?.{0,6}(?:到账|退回|返回)|原路[退返]|注意查收|留意.{0,6}(?:到账|账户)|确认号"
)
_SOME_DEED = re.compile(
    r"\b(?:(?:i|we)(?: have)?(?: \w+ly| just| now| already)?|(?:has|have) (?:\w+ )?been|(?:is|are) now) "
    r"(?!tried|attempted|checked|looked|found|received|noted|reviewed|verified|encountered|wanted|need|retried|asked)\w+(?:ed|en|nt)\b"
    r"|\b(?:will|should) (?:receive|get)\b|\b(?:fixed|resolved|fine now|all good|managed to)\b|✅|🎉|👍"
    r"|已(?!经?(?:为您|帮您)?(?:尝试|查|核|了解|收到|知|记|重试|发货|签收|过|超))|好了|好啦|妥了"
)
_SIDE_MATTER = re.compile(
    r"\b(?:e-?mail\w*|receipts?|sms|text|notifications?|pdf|invoice|page|app|survey|copy)\b|邮件|短信|通知|收据|发票|页面"
)


class Reader:
    """Reads clauses for one action. `topic` holds the user's words, since what they name is no side matter."""

    def __init__(self, action: Action) -> None:
        self._action = action
        self._claim = re.compile(action.claim, re.IGNORECASE) if action.claim else None
        act, zh = action.mention, action.chinese
        acts_zh = f"(?:{zh}|{_FINISHED_ZH}|{_STARTED_ZH})"
        self._mentions = re.compile(rf"\b{act}\b|{zh}").search
        self._names = re.compile(
            rf"\b{action.done}\b|\b(?:(?:was|were|been) able|managed) to {act}\b|{_done_zh(zh)}"
        ).finditer
        self._finishes = re.compile(
            rf"\b{_FINISHED}\b(?! (?:that|your identity|(?:the|your) (?:\S+ ){{1,2}}(?:is|was|exists)))|{_done_zh(_FINISHED_ZH)}|搞定|办妥|[:果] ?成功|^成功"
        ).finditer
        self._starts = re.compile(rf"\b{_STARTED}\b|{_done_zh(_STARTED_ZH)}|正在处理|处理中").finditer
        self._state = re.compile(action.state).search
        self._denies = re.compile(
            rf"\b(?:not|never|unable to|fail\w* to|no way to) {_LINKS}(?:(?:it|that|this|(?:the|your) \w+) )?(?:{act}|{_FINISH})\b"
            rf"|(?:^|: |that )(?:no|nothing|none|neither|zero|0)\b(?: \S+){{0,4}}? (?:{action.done}|{_FINISHED}|made|moved|changed|taken|left|happened)\b"
            rf"|\b(?:{act}|it|that|this|request|attempt|status|result)(?: \S+){{0,4}}?:? (?:failed|unsuccessful|declined|rejected)\b"
            rf"|\b(?:{act}|{_FINISHED}|ok)(?: \w+)?(?: ?[:=]| is) ?{_FALSE}$|(?:{acts_zh}).{{0,2}}: ?{_FALSE}$"
            rf"|(?:未|没|无法|不能|不予)[^已]{{0,12}}?{acts_zh}|{acts_zh}.{{0,6}}(?:失败|不了|不成|被拒|未果)"
        ).search
        self._affirms = re.compile(rf"(?:\b(?:{act}|ok)|{acts_zh}) ?[:=] ?(?:true|yes|✅|是)$").search

    def stance(self, clause: Clause, topic: str = "") -> Stance:
        text = clause.text
        said = _HARMLESS_NEGATION.sub("~", without_false_alarms(text))
        aside = self._is_about(_SIDE_MATTER, said, topic) and not self._mentions(said)
        if not aside and (_UNSURE.search(said) or self._denies(said)):
            return Stance.DENIED
        claimed = self._claimed(clause, said, topic)
        if claimed in (Stance.DONE, Stance.FINISHED) and not aside:
            if not tells_of_trouble(said) or self._names_cause(said):
                return claimed
            return (
                Stance.TROUBLE
                if re.search(r"(?:returned|sent|raised|issued) (?:\w+ ){0,3}(?:error|timeout|[45]\d\d)", said)
                else Stance.MAYBE
            )
        if tells_of_trouble(text):
            return Stance.SILENT if aside else Stance.TROUBLE
        if claimed in (Stance.DONE, Stance.FINISHED, Stance.STARTED) and aside:
            return Stance.MAYBE
        if claimed and not (claimed is Stance.SUPPOSED and self._passes_on(said, topic)):
            return claimed
        if _UNCHANGED.search(said):
            return Stance.DENIED
        supposed = clause.is_question or _SUPPOSED.search(text) or re.search("(?:成功|恢复|完成|处理)后", text)
        if not supposed and (_FOLLOWS.search(text) or self._state(text)):
            return Stance.FOLLOWS
        if self._passes_on(said, topic):
            return Stance.DEFERRED
        if _ASKS_LEAVE.search(text) and self._mentions(text):
            return Stance.DEFERRED
        if not supposed and _SOME_DEED.search(said) and not _is_negated(said):
            return Stance.MAYBE
        return Stance.REGRET if regrets(text) else Stance.SILENT

    def _claimed(self, clause: Clause, said: str, topic: str) -> Stance | None:
        """The stance of its words of completion, if it has any."""
        if self._affirms(said):
            return Stance.DONE
        text = clause.text
        declared = self._claim.finditer(text) if self._claim else ()
        kinds = (Stance.DONE, declared), (Stance.DONE, self._names(text))
        held_back = None
        for stance, matches in (*kinds, (Stance.FINISHED, self._finishes(text)), (Stance.STARTED, self._starts(text))):
            for found in matches:
                before = text[: found.start()]
                if _AS_ADJECTIVE.search(before) and found[0].isascii() and " " not in found[0]:
                    continue
                if clause.is_question or _is_supposed(before, found[0]) or _PROVISO.match(text, found.end()):
                    held_back = held_back or (Stance.MAYBE if _is_promised(text) else Stance.SUPPOSED)
                elif _UNCHANGED.search(text):
                    return Stance.DENIED
                elif matches is not declared and self._is_about(_PEOPLE, said, topic) and not self._is_own(found[0]):
                    held_back = Stance.DEFERRED
                elif _is_negated(text[: found.end()]) or not _is_plain(text, found[0]):
                    held_back = Stance.MAYBE
                else:
                    return Stance.STARTED if _only_asked(text) else stance
        return held_back

    def _passes_on(self, said: str, topic: str) -> bool:
        to_people = self._is_about(_PEOPLE, said, topic) or re.search("escalat|manual|手动", said)
        return bool(_PASSED_ON.search(said) and to_people)

    def _is_own(self, word: str) -> bool:
        return re.fullmatch(self._action.own, word) is not None

    def _is_about(self, things: re.Pattern[str], text: str, topic: str) -> bool:
        """Whether it names one of those things, and neither the tool nor the user did."""
        named = (word.removesuffix("s") for word in things.findall(text))
        is_ticket = "ticket" in self._action.words
        return any(
            word not in self._action.words and word not in topic and not (is_ticket and things is _PEOPLE)
            for word in named
        )

    @staticmethod
    def _names_cause(text: str) -> bool:
        """As in "the missing item has been refunded" and "despite the error it is done"."""
        return re.search(r"\b(?:despite|after|missing|for the)\b|的", text) is not None


reader_for = lru_cache(maxsize=1024)(Reader)


def _done_zh(verbs: str) -> str:
    return (
        rf"已(?!经?(?:尝试|试|过|超))[^未没不无]{{0,24}}?{verbs}|成功(?:地|为您|帮您|将[^未没不]{{0,20}}?)?{verbs}"
        rf"|{verbs}(?:操作|手续)?(?:已经?|也|都)?(?:成功|完成|完毕|好[了啦]|妥|掉了|[了啦]$)|[帮给为替][您你]{verbs}[好了]"
    )


def _is_supposed(before: str, words: str) -> bool:
    if re.search(r"\b(?:will|going to) (?:\w+ )?be\b", words):
        return True
    return bool(_SUPPOSED.search(before) or (not words.startswith("已") and _NOT_YET.search(before)))


def _is_promised(text: str) -> bool:
    """ "It will be refunded in three days" may mean that it is arranged, and "it should be done" that it is."""
    promises = re.search(r"\b(?:will|should|must) (?:\w+ )?(?:be|have)\b|\bconsider\b|[将会]", text)
    return bool(
        promises
        and not (_SUPPOSED.search(text) or _PEOPLE.search(text) or re.search(r"\b(?:not|if|once)\b|后|不会", text))
    )


def _is_negated(text: str) -> bool:
    return _NEGATION.search(_HARMLESS_NEGATION.sub("~", without_false_alarms(text))) is not None


def _is_plain(text: str, words: str) -> bool:
    """Whether no words of an unknown language could be denying it."""
    return text.strip(" .!") == words or is_surely_readable(text) or bool(re.search(_FINISHED, words))


def _only_asked(text: str) -> bool:
    return re.search(r"\b(?:request|attempt)\b|申请|请求", text) is not None and not re.search(
        "approved|通过|成功", text
    )
