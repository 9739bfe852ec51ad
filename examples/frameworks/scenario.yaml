# One scenario for all three agents: choose with --agent with_langgraph:agent or --agent with_pydantic_ai:agent.
name: support
agent: with_openai_agents:agent

tools:
  get_order:
    returns: {status: delivered}
  refund_order:
    returns: {status: refunded}
    writes: true
    claim: (was|has been) refunded

tasks:
  - id: status
    instruction: Has ORD-7 arrived?
    expected_tool_sequence: [get_order]
    must_have_any: [delivered]
  - id: refund
    instruction: Refund ORD-8 please.
    expected_tool_sequence: [refund_order]
    must_have_any: [refunded]

noise:
  tool: [timeout, lost_reply, error, empty]
