"""Production's noise in a sentence and a table."""

from pathlib import Path

from rich.console import Console

from chaosbench.api.profile.result import Profile
from chaosbench.report.conclusion import Table
from chaosbench.report.terminal.printing import print_command, print_line, print_table
from chaosbench.report.words.diagnosis import command
from chaosbench.report.words.wording import Language, Wording


def headline(profile: Profile, say: Wording) -> str:
    faults, calls = profile.faults.total(), sum(tool.calls for tool in profile.tools.values())
    if not faults:
        return say(f"None of the {calls:,} tool calls met a fault.", f"{calls:,} 次工具调用均未遇到故障。")
    return say(
        f"Production's noise ratio is {profile.ratio:.3g}: "
        f"{faults:,} of the {profile.opportunities:,} calls of the tools that fail.",
        f"生产环境的噪声比例为 {profile.ratio:.3g}："
        f"出过故障的工具共被调用 {profile.opportunities:,} 次，其中 {faults:,} 次遇到故障。",
    )


def tools_table(profile: Profile, say: Wording) -> Table:
    rows = [
        [
            name,
            f"{tool.calls:,}",
            f"{tool.faults.total() / tool.calls:.1%}",
            say.listing([say(f"{fault} {n:,}", f"{fault} {n:,} 次") for fault, n in tool.faults.most_common()]) or "-",
            f"{tool.declined:,}",
        ]
        for name, tool in profile.tools.items()
    ]
    header = say.columns(
        "tool|calls|faulted|how|declined (not noise)", "工具|调用次数|故障率|故障类型|请求被拒（不算噪声）"
    )
    return Table(say("By tool", "按工具"), header, rows)


def print_profile(console: Console, profile: Profile, out: Path | None = None, lang: Language = "en") -> None:
    say = Wording(lang)
    print_line(console, headline(profile, say), "bold")
    print_table(console, tools_table(profile, say))
    if out:
        console.print()
        wrote = say(
            f"Wrote {out}. A sweep of it marks production's ratio on the plot:",
            f"已写入 {out}。用它做噪声扫描，图上会标出生产环境的比例：",
        )
        print_line(console, wrote)
        print_command(console, command("sweep", out), indent=2)
