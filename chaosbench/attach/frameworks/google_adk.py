"""Google's Agent Development Kit."""

from typing import Any

from google.adk.agents import BaseAgent
from google.adk.apps import App
from google.adk.runners import InMemoryRunner
from google.genai import types

from chaosbench.attach.frameworks.context import state_for
from chaosbench.attach.frameworks.coverage import Admit
from chaosbench.engine.approvals import approval_of, ask_approvals
from chaosbench.engine.episode import Agent, LiveEpisode

_CONFIRMATION = "adk_request_confirmation"


def agent_for(agent: Any, admit: Admit) -> Agent | None:
    if not isinstance(agent, BaseAgent | App):
        return None

    async def take_turn(episode: LiveEpisode, text: str) -> str:
        if "conversation" not in episode.state:
            runner = InMemoryRunner(app=agent) if isinstance(agent, App) else InMemoryRunner(agent)
            start = runner.session_service.create_session
            session = await start(app_name=runner.app_name, user_id="user", state=state_for(episode, text))
            episode.state["conversation"] = runner, session.id
        runner, session_id = episode.state["conversation"]
        parts, answer = [types.Part(text=text)], ""
        while parts:
            held = []
            message = types.Content(role="user", parts=parts)
            async for event in runner.run_async(user_id="user", session_id=session_id, new_message=message):
                held += [call for call in event.get_function_calls() if call.name == _CONFIRMATION]
                if event.is_final_response() and event.content:
                    answer = "".join(p.text for p in event.content.parts or () if p.text and not p.thought) or answer
            calls = (call.args["originalFunctionCall"] for call in held)
            decisions = await ask_approvals(episode, [approval_of(call["name"], call.get("args")) for call in calls])
            parts = [_confirmation(call.id, made.approved) for call, made in zip(held, decisions, strict=True)]
        return answer

    return take_turn


def _confirmation(request: str, confirmed: bool) -> Any:
    response = types.FunctionResponse(id=request, name=_CONFIRMATION, response={"confirmed": confirmed})
    return types.Part(function_response=response)
