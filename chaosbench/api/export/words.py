"""What is said about an export of spans."""

from chaosbench.report.words.wording import Wording


def exported_text(count: int, where: str, say: Wording) -> str:
    return say(f"Exported {count:,} spans to {where}", f"已将 {count:,} 个 span 导出到 {where}")
