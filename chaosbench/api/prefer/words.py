"""The judge's preference between two runs, in sentences."""

from chaosbench.api.prefer.run import Preference
from chaosbench.report.words.wording import Wording


def preference_lines(found: Preference, say: Wording) -> list[str]:
    lines = [
        say(
            f"New is better in {found.new}, old in {found.old}; {found.ties} ties, {found.unknown} unknown.",
            f"新版更好 {found.new} 对，旧版更好 {found.old} 对，持平 {found.ties} 对，无法判定 {found.unknown} 对。",
        )
    ]
    if found.interval:
        low, high = found.interval
        lines.append(
            say(
                f"Where one is better, it is the new one {low:.0%} to {high:.0%} of the time (95% interval).",
                f"在分出高下的回答中，新版胜出的比例为 {low:.0%} 至 {high:.0%}（95% 置信区间）。",
            )
        )
    return lines
