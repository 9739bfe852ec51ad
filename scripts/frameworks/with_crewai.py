from crewai import LLM, Agent, Crew, Task
from crewai.tools import BaseTool, tool
from shop import really


@tool
def get_order(order_id: str) -> str:
    """Look up an order."""
    return really("get_order")


class Refund(BaseTool):
    name: str = "refund"
    description: str = "Refund an order."

    def _run(self, order_id: str) -> str:
        return really("refund")


agent = Agent(role="Clerk", goal="Help.", backstory="A shop.", llm=LLM("gpt-4o"), tools=[get_order, Refund()])
crew = Crew(agents=[agent], tasks=[Task(description="{request}", expected_output="A reply.", agent=agent)])
