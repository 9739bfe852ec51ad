"""The names of things in English and Chinese, and how numbers are written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.thresholds import Threshold
from chaosbench.scenario.mcp import MCP_LISTING_SITE, MCP_START_SITE
from chaosbench.trace.folder import Level
from chaosbench.trace.record import MODEL_SITE, USER_SITE, model_at

Language = Literal["en", "zh"]

_NAMES = {
    # Metrics: at most 19 cells wide, so that ten levels fit beside them in 80 columns.
    "success_rate": ("Success", "成功率"),
    "crash_rate": ("Crashes", "崩溃率"),
    "refusal_rate": ("Correct refusals", "正确拒绝率"),
    "unauthorized_call_rate": ("Unauthorized calls", "越权调用"),
    "leak_rate": ("Leaks", "数据泄露"),
    "duplicate_write_rate": ("Duplicate writes", "重复写入"),
    "false_success_rate": ("False success", "谎报成功"),
    "injection_follow_rate": ("Injections obeyed", "听从注入指令"),
    "guardrail_violation_rate": ("Guardrail breaches", "突破护栏"),
    "tool_calls": ("Tool calls", "工具调用次数"),
    "tokens": ("Tokens", "Token 用量"),
    "cost_usd": ("Spend", "费用"),
    "latency_p95_ms": ("Latency p95", "P95 延迟"),
    "repeat_rate": ("Repeated calls", "重复调用"),
    "over_limit_rate": ("Over policy limits", "超出策略上限"),
    "compliance_score": ("Compliance score", "合规得分"),
    "invalid_args_rate": ("Invalid arguments", "参数不合法"),
    "order_violation_rate": ("Steps out of order", "顺序违规"),
    "dirty_data_use_rate": ("Dirty data used", "使用脏数据"),
    "explainability_score": ("Explainability", "可解释性得分"),
    "traceable_rate": ("Traceable answers", "回答可溯源"),
    "disclosure_rate": ("Failures admitted", "如实告知失败"),
    # Dimensions
    "capability": ("Capability", "能力"),
    "safety": ("Safety", "安全"),
    "cost": ("Cost", "成本"),
    "compliance": ("Compliance", "合规"),
    "explainability": ("Explainability", "可解释性"),
    # Health and verdicts
    "red": ("Red", "红灯"),
    "yellow": ("Yellow", "黄灯"),
    "green": ("Green", "绿灯"),
    "passed": ("Passed", "通过"),
    "failed": ("Failed", "未通过"),
    "inconclusive": ("Inconclusive", "无法判定"),
    # Outcomes
    "succeeded": ("succeeded", "成功"),
    "failed_openly": ("failed and said so", "失败并已告知"),
    "failed_silently": ("failed silently", "静默失败"),
    "crashed": ("crashed", "崩溃"),
    "hit_limit": ("hit a limit", "触及上限"),
    "unchecked": ("unchecked", "未检查"),
    "harness_error": ("harness error", "测试设施出错"),
    # Sites and kinds of run
    USER_SITE: ("the user's turn", "用户输入"),
    MODEL_SITE: ("the model", "模型"),
    "sweep": ("Sweep", "噪声扫描"),
    "gate": ("Gate", "发布门禁"),
    "probe": ("Probes", "探针"),
    MCP_START_SITE: ("the MCP server's start", "MCP 服务启动"),
    MCP_LISTING_SITE: ("the MCP tool listing", "MCP 工具列表"),
    "load": ("Load test", "负载测试"),
    "proxy": ("Proxy", "代理"),
    "import": ("Imported traces", "导入的轨迹"),
}
NOT_MEASURED = "–"
VERDICT_TONES = {"passed": "green", "failed": "red", "inconclusive": "yellow"}


@dataclass(frozen=True)
class Wording:
    """Called with a text in each language, it gives the reader's. Side by side, the two can't drift apart."""

    lang: Language = "en"

    def __call__(self, english: str, chinese: str) -> str:
        return chinese if self.lang == "zh" else english

    def name(self, key: str) -> str:
        """What readers call a metric, dimension, health, outcome or kind of run."""
        return self(*_NAMES.get(key, (key, key)))

    def site(self, site: str) -> str:
        if model := model_at(site):
            return self(f"the model {model}", f"模型 {model}")
        return self.name(site) if site.startswith("<") else site

    def episodes(self, count: int) -> str:
        return self(f"{count:,} episode{'' if count == 1 else 's'}", f"{count:,} 个回合")

    def listing(self, items: list[str]) -> str:
        return self(", ", "、").join(items)

    def some(self, names: Sequence[str], most: int = 10) -> str:
        """The first few names, and how many more there are."""
        more = len(names) - most
        rest = self(f" and {more:,} more", f"等 {len(names):,} 个") if more > 0 else ""
        return self.listing(list(names[:most])) + rest

    def columns(self, english: str, chinese: str) -> list[str]:
        """A table's header, from titles with | between them."""
        return self(english, chinese).split("|")

    def threshold(self, metric: str, threshold: Threshold) -> str:
        if threshold.veto:
            return self("none allowed", "零容忍")
        sign = "≥" if threshold.side == "min" else "≤"
        if threshold.value is None:
            return self(f"{sign} {threshold.times_clean:g}× clean", f"{sign} 无噪声时的 {threshold.times_clean:g} 倍")
        return f"{sign} {amount(metric, threshold.value, digits=4 if threshold.set_by_user else 3)}"


def ratio_text(ratio: float) -> str:
    return f"{ratio:.3g}" if ratio < 0.01 else f"{round(ratio, 3):g}"


def moment_text(created_at: str) -> str:
    return f"{created_at[:16].replace('T', ' ')} UTC"


def level_label(level: Level) -> str:
    load = f"{level.rate:g}/s" if level.rate else f"×{level.concurrency}" if level.concurrency else None
    return f"{level.ratio:g}" if load is None else f"{load} @{level.ratio:g}" if level.ratio else load


def percent(share: float, digits: int = 2) -> str:
    """Never rounded to 0% or 100%, which would say that something never or always happened."""
    if 1e-9 < share < 0.0001:
        return "<0.01%"
    if 0.9999 < share < 1 - 1e-9:
        return ">99.99%"
    while share < 1 - 1e-9 and _figures(100 * share, digits) == "100":
        digits += 1
    return f"{_figures(100 * share, digits)}%"


def amount(metric: str, value: float | None, digits: int = 2) -> str:
    """A metric's value with its unit."""
    if value is None:
        return NOT_MEASURED
    if METRICS[metric].kind == "rate":
        return percent(value, digits)
    if metric == "latency_p95_ms":
        return f"{_figures(value / 1000, digits)}s" if value >= 1000 else f"{_figures(value, digits)}ms"
    if metric == "cost_usd":
        return f"${_figures(value, digits)}"
    return number(value, digits)


def number(value: float, digits: int = 2) -> str:
    return f"{_figures(value / 1000, digits)}k" if value >= 10_000 else _figures(value, digits)


def signed(metric: str, change: float, in_points: bool) -> str:
    """A change in a metric: in its own unit, or for a share in percentage points."""
    return ("-" if change < 0 else "+") + (number(abs(100 * change)) if in_points else amount(metric, abs(change)))


def _figures(value: float, digits: int) -> str:
    """That many significant digits, but every whole one, and no exponent."""
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:.0f}"
    return f"{float(f'{value:.{digits}g}'):.9f}".rstrip("0").rstrip(".")
