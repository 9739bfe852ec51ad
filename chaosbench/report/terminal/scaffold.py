"""A first scenario on the terminal: what was written, and what to do next."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from chaosbench.attach.tool_search import FoundTool
from chaosbench.report.terminal.printing import print_command, print_line
from chaosbench.report.words.diagnosis import command
from chaosbench.report.words.scaffold import found_text
from chaosbench.report.words.wording import Language, Wording


def print_scaffold(
    console: Console, files: Sequence[Path], tools: Sequence[FoundTool], *, is_draft: bool, lang: Language = "en"
) -> None:
    """The first file is the scenario. A draft is for the user's own agent."""
    say = Wording(lang)
    written = say.listing(list(map(str, files)))
    print_line(console, say(f"Wrote {written}.", f"已写入 {written}。"))
    for tool in tools:
        print_line(console, found_text(tool, say), indent=2)
    if is_draft and not tools:
        advice = say(
            "No tool was found. Declare each with `function`, `http` or `mcp`.",
            "没有找到工具。请用 `function`、`http` 或 `mcp` 逐个声明。",
        )
        print_line(console, advice)
    fill_in = say("Fill in the tools' answers and the tasks, then:", "请填好各工具的返回值和任务，然后运行：")
    print_line(console, fill_in if is_draft else say("Next:", "下一步："))
    scenario = [] if files[0].parent == Path() else [files[0]]
    print_command(console, command("check", *scenario), indent=2)
    print_command(console, command("sweep", *scenario, options=["--from", "0.1"]), indent=2)
