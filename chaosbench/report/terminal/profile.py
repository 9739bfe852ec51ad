"""Production's noise on the terminal."""

from pathlib import Path

from rich.console import Console

from chaosbench.production.profile import Profile
from chaosbench.report.terminal.printing import print_command, print_line, print_table
from chaosbench.report.words.diagnosis import command
from chaosbench.report.words.profile import headline, tools_table
from chaosbench.report.words.wording import Language, Wording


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
