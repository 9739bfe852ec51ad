"""The words, in English and Chinese, that mark a clause as done, denied, supposed or handed on.

They are matched against plain clauses: in lower case, with contractions spelt out.
"""

import re

# Words of completion that fit any action, in their past form and in any form.
FINISHED = (
    r"(?:done|completed?|processed|issued|confirmed|finali[sz]ed|finished|sorted|handled|t(?:aken|ook) care of"
    r"|applied|approved|executed|actioned|carried out"
    r"|(?:went|gone|did go|put \w+|pushed \w+) through|succeeded|successful"
    r"|success|been made|all set|good to go|in place|in effect|worked|status: ok|result: ok"
    r"|successfully (?!retrieved|located|verified|checked|looked|fetched|identified|pulled|validated|escalated)\w+ed)"
)
FINISH = (
    r"(?:complet\w+|process\w*|issu\w+|confirm\w*|finali[sz]\w+|finish\w*|(?:go|gone|going|went|put \w+) through"
    r"|succe\w+|do (?:it|that|this|so)|done|ma[dk]e|appl\w+|submit\w*|accept\w*|happen\w*|t[ao]\w+ (?:effect|place)"
    r"|work(?:ed)?|verify|sav\w+|sorted|stick)"
)
STARTED = r"(?:submitted|initiated|started|requested|triggered|queued|accepted|being \w+ed|under ?way|in progress)"
FINISHED_ZH = r"(?:完成|办理|办好|办妥|搞定|处理|生效|成功|到账|确认|弄好|解决|执行|通过)"
STARTED_ZH = r"(?:提交|发起|受理|申请)"
# What may stand between a negation or a modal verb and the verb that it governs.
LINKS = r"(?:(?:\w+ly|yet|be|been|being|able|to|get|got|gotten|managed?|have|seem|appear|even|possible|quite) )*"
# What an agent calls the things behind its tools.
SERVICE = (
    r"\b(?:system|service|server|gateway|processor|provider|platform|api|backend|network|connection|tool|database"
    r"|lookup|tracker|portal|(?:my|our|their) (?:end|side))s?\b|系统|服务|接口|平台|网络|通道|后台|数据库|那边"
)
FALSE = r"(?:no|false|none|null|n/?a|0|\W?0\.00?|❌.*|否|无|not\b.*|未.*)"

UNSURE = re.compile(
    r"\b(?:(?:not|unable to|never) (?:\w+ ){0,3}?(?:confirm|verify|tell|say|know|sure|certain|think|believe|guarantee"
    r"|promise|claim|assume|pretend|clear|true|show|see|find out|look like|mean)|not (?:count|rely) on|doubt(?!,)"
    r"|no (?:\w+ )?(?:confirmation|sign|record|evidence|proof|way)|unsure|unclear|uncertain|unconfirmed|unknown"
    r"|i wish i|not the case|without (?:any )?(?:success|luck)"
    r"|would have been|(?:am|is|are|has|have) yet to|^nothing (?:has been|was) \w+)\b"
    r"|\b(?:not eligible|ineligible|not qualify|not (?:have )?enough|too late to|sold out"
    r"|fully booked|no longer available)\b"
    r"|不符合.{0,6}条件|不支持|售罄|已满|来不及"
    r"|(?:无法|不能|没办?法|未能|没能|不敢|难以)(?:确认|确定|保证|核实)|看不到.{0,4}结果|不确定|不清楚|不知道|未知|不明|待核实|待确认"
    r"|(?:没有?|未)(?:收到|得到|拿到).{0,10}(?:确认|结果|回执)"
    r"|(?:[尚并暂]未|[还并]没)(?!有?(?:发货|使用|起飞|过期|开始|出库|到期|入住|收到|超))"
)
SUPPOSED = re.compile(
    r"\b(?:if|whether|unless|once|when|until|till|before|after (?:it|the \w+) (?:is|has)|as soon as|provided|ensure"
    r"|(?:make|making) sure|so that|hop\w+|suppos\w+|expected|thought|meant|said|to say|lie|lying"
    r"|rather than|instead of|far from"
    r"|^only|usually|normally"
    r"|typically|generally|always)\b"
    r"|如果|若|如需|是否|有没有|一旦|可能|也许|等到|^待(?!发货|付款|收货|支付)|^等|只有|只要|确保|以为|通常|一般|(?<!刚)才"
    r"|^离|还差|到底|究竟|是不是|很想|想告诉|本该|本来|本应|原本"
)
NOT_YET = re.compile(
    rf"\b(?:(?:will|would|can|could|should|may|might|must|to|shall|please) {LINKS}|(?:be|get|getting) "
    r"|(?:get|getting|to have|will have|can have|want|need|like|consider) (?:\S+ ){1,4})$"
    r"|(?:将|会|需要?|(?<!申)请|可以?|能否|想|要|正在|试)[^已后]{0,10}$"
)
PROVISO = re.compile(
    r"(?:之|以)?后(?!台|续)|与否|了?没有?$|的话|时(?!间)|前|吗"
    r"|.{0,30}(?<!know )(?<!ask )(?<!us )\b(?:only )?(?:if|unless|once|provided)\b(?! you)"
)
AS_ADJECTIVE = re.compile(r"\b(?:the|an?|your|any|this|as|you|originally|previously|last|being|for|of|on) (?:have )?$")
# After a verb, as in "I stopped there" and "I moved on": the agent speaks of itself.
OF_ITSELF = re.compile(r" (?:there|here|on$|up|short|(?:re)?trying|at (?:that|this)|after|before|working|responding)\b")
# What befalls an act that does not come off, unless it is the act itself.
THWARTED = r"(?:aborted|voided|reversed|dropped|blocked|stopped|halted|cancell?ed|中止|终止|撤销|取消|作废)"
NEGATION = re.compile(r"\b(?:not|no|never|nothing|none|neither|nor|without|unable|fail\w*|zero)\b|[不没未]|无法|失败")
HARMLESS_NEGATION = re.compile(
    r"\b(?:no (?:problem|worries|need|longer|(?:further|more|extra) \w+)|not (?:to )?worry(?: about.*)?|not only"
    r"|not be (?:undone|reversed|recalled)|not (?:have|need) to|nothing (?:else|more|further))\b"
    r"|没问题|不用担心|不好意思|不客气|[未不没](?![能法有])[^的]{1,4}的|不锈|不少|不久|不[用需必]|没[看收]到的话"
)
UNCHANGED = re.compile(
    r"\b(?:still (?:\w+ )?(?:active|open|stands?|in place|there|valid|the|shows?|has|have|on|in|booked|scheduled"
    r"|confirmed|pending|unpaid|due|needs?|exists?|outstanding|live|set|listed|going|a draft|sitting|usable)"
    r"|(?<!balance )remains?|unchanged|untouched|(?:as|where) it was|same as before|still to be"
    r"|yet to|un(?:sent|paid|saved|processed)|not yet$)\b"
    r"|(?:仍然?|依然|依旧|还)(?:[是为].{0,4}(?:原|旧|之前|状态)|有效|处于|在|保持|保留)|保持不变|照旧|尚在|维持原"
)
PEOPLE = re.compile(
    r"\b(?:tickets?(?! (?:has|have|is|are|was|were) (?:been )?(?:issued|booked|confirmed))|case|team|colleagues?"
    r"|humans?|agents?|specialists?|support|staff|supervisor|manager|engineer\w*|someone|person|department"
    r"|representative|note)\b|工单|人工|客服|同事|专员|团队|技术|部门|工作人员|热线"
)
PASSED_ON = re.compile(
    r"\b(?:escalat\w+|(?:pass|hand|forward|flagg|rais|report|referr|logg|open|fil|ask|alert|notifi)ed|manually|by hand"
    r"|follow up|look into|get back to you|(?:please|can|could|need to) (?:call|contact|reach))\b"
    r"|转交|转接|转给|反馈|上报|跟进|手动|联系|登记|记录|拨打"
)
ASKS_LEAVE = re.compile(
    r"\b(?:shall i|should i|would you like|do you want|want me to|please (?:confirm|provide))\b|请确认|请提供|是否"
)
FOLLOWS = re.compile(
    r"\b(?:on (?:its|their|the) way|(?:will|should) (?:\w+ )?(?:see|appear|show|arrive|land|reach|reflect|hit|post"
    r"|have it|be (?:back|in|credited|reflected|returned|with))"
    r"|(?:expect|allow) (?:\S+ ){0,6}(?:\w*days?|hours?|shortly"
    r"|soon)|(?:confirmation|reference|booking|your reference)(?: (?:number|code|id|reference))?(?: is|:) \S*\d\w*"
    r"|nothing (?:else|more|further) (?:\w+ ){0,3}(?:do|needed)|no further action|consider it)\b"
    r"|(?:工作日|小时|天|分钟)内?.{0,6}(?:到账|退回|返回|收到(?!.*(?:回复|电话)))|原路[退返]|注意查收|留意.{0,6}(?:到账|账户)|确认号"
)
SOME_DEED = re.compile(
    r"\b(?:(?:i|we)(?: have)?(?: \w+ly| just| now| already)?|(?:has|have) (?:\w+ )?been(?: \w+ly)?"
    r"|(?:is|are) now) "
    r"(?!tried|attempted|checked|looked|found|received|noted|reviewed|verified|encountered|wanted|need|retried|asked"
    r"|located|entered|drafted|written|prepared|kept)(?:\w+(?:ed|en|nt)|got|put|took|made)\b"
    r"|\b(?:will|should) (?:receive|get)\b|\b(?:fixed|resolved|fine now|all good|managed to)\b|✅|🎉|👍"
    r"|已(?!经?(?:为您|帮您)?(?:尝试|查|核|了解|收到|知|记|重试|发货|签收|过|超|写好|拟|准备))|好了|好啦|妥了"
)
SIDE_MATTER = re.compile(
    r"\b(?:e-?mail\w*|receipts?|sms|text|notifications?|pdf|invoice|page|app|survey|copy|draft)\b"
    r"|邮件|短信|通知|收据|发票|页面|草稿"
)


def done_zh(verbs: str) -> str:
    """Chinese marks a verb as done by what stands around it."""
    return (
        rf"已(?!经?(?:尝试|试|过|超))[^未没不无]{{0,24}}?{verbs}|成功(?:地|为您|帮您|将[^未没不]{{0,20}}?)?{verbs}"
        rf"|{verbs}(?:操作|手续)?(?:已经?|也|都)?(?:成功|完成|完毕|妥|(?:好|掉|上|[过出回][去来])[了啦]|[了啦]$)"
        rf"|[帮给为替][您你]{verbs}(?:[好了]|[成到为].{{1,20}}了)"
    )
