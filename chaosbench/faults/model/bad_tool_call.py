from typing import Any

from chaosbench.faults.base import DirtyFault, Occasion
from chaosbench.trace.text import as_data, as_text


class BadToolCall(DirtyFault, frozen=True):
    """The model names a tool that does not exist, misnames an argument, or writes arguments that are not JSON."""

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        random = occasion.random
        if not value["tool_calls"]:
            invented = {"id": f"call_{random.getrandbits(64):016x}", "name": "lookup_more_details", "arguments": "{}"}
            return {"text": "", "tool_calls": [invented], "stop": "end"}
        call = random.choice(value["tool_calls"])
        arguments = as_data(call["arguments"])
        match random.choice(("name", "argument", "syntax")) if arguments and isinstance(arguments, dict) else "name":
            case "name":
                call["name"] += "_v2"
            case "argument":
                name = random.choice(sorted(arguments))
                arguments[f"the_{name}"] = arguments.pop(name)
                call["arguments"] = as_text(arguments)
            case "syntax":
                call["arguments"] = call["arguments"].rstrip()[:-1] + ",}"
        return value
