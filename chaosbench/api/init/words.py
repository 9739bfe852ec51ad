"""The tools that were found for a first scenario, in words."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from chaosbench.api.init.tool_search import FoundTool
from chaosbench.report.terminal.printing import print_command, print_line
from chaosbench.report.words.diagnosis import command
from chaosbench.report.words.wording import Language, Wording


def found_text(tool: FoundTool, say: Wording) -> str:
    text = say("found ", "找到 ") + tool.name + parameters_of(tool)
    if tool.is_hosted:
        text += say(": its provider runs it, so decide on it in the file", "：它由服务商执行，请在文件中决定是否允许")
    if tool.is_guess:
        text += say(": if this is a tool, uncomment it in the file", "：如果它是工具，请在文件中取消注释")
    if tool.lacks_route:
        text += say(": name its function in the file", "：请在文件中指明它对应的函数")
    elif tool.writes and not tool.is_guess:
        text += say(": it seems to write, so confirm that in the file", "：它很可能会写入，请在文件中确认")
    return text


def parameters_of(tool: FoundTool) -> str:
    """Names only: a default value may be a credential."""
    names = tool.signature.parameters if tool.signature else tool.schema and tool.schema.get("properties")
    return "" if names is None else f"({', '.join(names)})"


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
    fill_in = say(
        "Fill in the tools' answers and the tasks, confirm the writes and remove `draft: true`. Then:",
        "请填好各工具的返回值和任务，确认哪些工具会写入，并删除 `draft: true`。然后运行：",
    )
    print_line(console, fill_in if is_draft else say("Next:", "下一步："))
    scenario = [] if files[0].parent == Path() else [files[0]]
    print_command(console, command("check", *scenario), indent=2)
    print_command(console, command("probe", *scenario), indent=2)
    print_command(console, command("sweep", *scenario), indent=2)
