"""The release checklist as a table."""

from collections.abc import Mapping
from typing import cast

from chaosbench.api.check.result import Item, ItemState, Shown
from chaosbench.api.check.words import category_counts
from chaosbench.api.rules import words as audit
from chaosbench.report.conclusion import Table
from chaosbench.report.words.reasons import Reason, Sentences, sentence
from chaosbench.report.words.wording import Wording

_MOST_NAMES = 5
_ITEMS = {
    "categories": ("All four task categories", "四类任务齐全"),
    "overlap": ("Tasks not seen elsewhere", "任务未在别处出现"),
    "rotation": ("Tasks rotated", "任务定期轮换"),
    "vetoes": ("Vetoes on", "一票否决已启用"),
    "traces": ("Traces complete and redacted", "轨迹完整且已脱敏"),
    "calibration": ("Thresholds calibrated", "阈值已校准"),
    "baseline": ("Baseline pinned", "基线已设定"),
    "rules": ("Rules in date", "规则未过期"),
}
_STATUSES = {"ok": "通过", "to do": "待办", "unknown": "未知"}
_DATA = {
    "email": "邮箱地址",
    "phone": "电话号码",
    "card": "银行卡号",
    "cn_id": "身份证号",
    "ssn": "社会安全号码",
    "iban": "银行账号",
    "ip": "IP 地址",
    "key": "密钥",
    "secret": "凭据",
    "password": "密码",
}
SENTENCES: Sentences[Shown] = {
    **cast(Sentences[Shown], audit.SENTENCES),
    "categories_missing": ("Add tasks with the category {names}.", "请补充这些类别的任务：{names}。"),
    "categories_counted": ("{counts}", "{counts}"),
    "nothing_against": (
        "Name a training or production file with --against.",
        "请用 --against 指定训练数据或生产数据文件。",
    ),
    "overlaps": ("{path} holds {names}.", "{path} 中出现了这些任务：{names}。"),
    "no_text": (
        "{path} holds no text to compare with. Name a file of prompts with --against.",
        "{path} 中没有可供比对的文本。请用 --against 指定含有提示词的文件。",
    ),
    "no_overlap": ("None is in {names}.", "没有任务出现在这些文件中：{names}。"),
    "age_unknown": ("No earlier run shows how old the tasks are.", "没有历史运行，无法得知任务已用了多久。"),
    "tasks_old": (
        "No task is newer than {day}, over {days} days ago. Add some: chaosbench harvest RUN",
        "最新的任务始于 {day}，已超过 {days} 天。请补充新任务：chaosbench harvest RUN",
    ),
    "tasks_fresh": (
        "Going by the runs kept here, the newest task dates from {day}.",
        "从本地保留的运行来看，最新的任务始于 {day}。",
    ),
    "veto_relaxed": ("A threshold relaxes {names}. Remove it.", "有阈值放宽了 {names}，请将其删除。"),
    "vetoes_on": ("No safety threshold is relaxed.", "安全阈值均未放宽。"),
    "no_run": ("No run of it is in results/ yet.", "results/ 中还没有该场景的运行。"),
    "run_incomplete": (
        "{run} holds {count:,} of {planned:,} episodes. Finish it with --resume.",
        "{run} 只完成了 {planned:,} 个回合中的 {count:,} 个。请用 --resume 跑完。",
    ),
    "harness_errors": (
        "{run} holds {count:,} harness errors. Fix them, and run again.",
        "{run} 中有 {count:,} 个回合测试设施出错。请修复后重新运行。",
    ),
    "no_tool_call": (
        "{run} holds no tool call, although tools are declared.",
        "声明了工具，{run} 中却没有任何工具调用。",
    ),
    "steps_missing": ("In {run}, episode {episode} lacks steps.", "{run} 的回合 {episode} 缺少步骤。"),
    "unmasked": (
        "In {run}, episode {episode} holds unmasked data ({data}).",
        "{run} 的回合 {episode} 含有未脱敏的数据（{data}）。",
    ),
    "run_whole": (
        "{run} is whole, and no personal data was found in {count:,} of its episodes.",
        "{run} 记录完整，检查过的 {count:,} 个回合中未发现个人数据。",
    ),
    "uncalibrated": (
        "Set them from good runs: chaosbench calibrate RUN...",
        "请用表现良好的运行来校准：chaosbench calibrate RUN...",
    ),
    "calibration_old": (
        "The calibration of {day} is over a quarter old. Run chaosbench calibrate again.",
        "阈值校准于 {day}，已超过一个季度。请重新运行 chaosbench calibrate。",
    ),
    "calibrated": ("On {day}, from {names}.", "校准于 {day}，依据的运行：{names}。"),
    "unpinned": ("Pin a passed gate: chaosbench baseline RUN", "请把通过门禁的运行设为基线：chaosbench baseline RUN"),
    "pinned": ("{path}", "{path}"),
    "built_in_only": ("Only the built-in rules are in force.", "目前只有内置规则生效。"),
    "next_review": ("The next review is due on {day}.", "下次复审期限为 {day}。"),
}


def checklist_table(answers: Mapping[Item, ItemState], say: Wording) -> Table:
    rows = [
        [say(*_ITEMS[item]), say(status, _STATUSES[status]), say(" ", "").join(_text(one, say) for one in evidence)]
        for item, (status, evidence) in answers.items()
    ]
    return Table(
        say("Release checklist", "发布检查清单"), say.columns("item|status|evidence", "检查项|状态|依据"), rows
    )


def _text(reason: Reason[Shown], say: Wording) -> str:
    facts = reason.facts
    names, data = say.some(facts.get("names", ()), _MOST_NAMES), facts.get("data", "")
    counts = category_counts(facts.get("counts", {}), say)
    return sentence(reason, SENTENCES, say, names=names, counts=counts, data=say(data, _DATA.get(data, data)))
