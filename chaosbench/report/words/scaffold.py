"""The tools that were found for a first scenario, in words."""

from chaosbench.attach.tool_search import FoundTool
from chaosbench.report.words.wording import Wording


def found_text(tool: FoundTool, say: Wording) -> str:
    text = say("found ", "找到 ") + tool.name + parameters_of(tool)
    if tool.is_hosted:
        text += say(": its provider runs it, so decide on it in the file", "：它由服务商执行，请在文件中决定是否允许")
    if tool.is_guess:
        text += say(": if this is a tool, uncomment it in the file", "：如果它是工具，请在文件中取消注释")
    return text


def parameters_of(tool: FoundTool) -> str:
    """Names only: a default value may be a credential."""
    return "" if tool.signature is None else f"({', '.join(tool.signature.parameters)})"
