"""Production's noise on the terminal."""

from rich.console import Console

from chaosbench.production.profile import Profile
from chaosbench.report.conclusion import Table
from chaosbench.report.terminal.printing import print_line, print_table


def print_profile(console: Console, profile: Profile) -> None:
    faults, calls = profile.faults.total(), sum(tool.calls for tool in profile.tools.values())
    headline = f"None of the {calls:,} tool calls met a fault."
    if faults:
        headline = (
            f"Production's noise ratio is {profile.ratio:.3g}: "
            f"{faults:,} of the {profile.opportunities:,} calls of the tools that fail."
        )
    print_line(console, headline, "bold")
    rows = [
        [
            name,
            f"{tool.calls:,}",
            f"{tool.faults.total() / tool.calls:.1%}",
            ", ".join(f"{fault} {count:,}" for fault, count in tool.faults.most_common()) or "-",
            f"{tool.declined:,}",
        ]
        for name, tool in profile.tools.items()
    ]
    print_table(console, Table("By tool", ["tool", "calls", "faulted", "how", "declined (not noise)"], rows))
