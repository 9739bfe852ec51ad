# npm install; node scripted-model.mjs &
# OPENAI_BASE_URL=http://127.0.0.1:8123/v1 OPENAI_API_KEY=none chaosbench probe command.yaml
name: ai-sdk-command
agent: {command: [node, cli.mjs]}
tools:
  get_order: {mcp: [node, orders.mjs], live: true}
  refund:
    http: POST https://payments.example/refunds
    returns: {status: refunded}
    writes: true
    idempotency_key: Idempotency-Key
noise: {tool: [timeout, lost_reply, error]}
tasks:
  - {id: status, instruction: "Where is order A1001?", expected_tool_sequence: [get_order], must_have_any: [delivered]}
  - {id: refund, instruction: "Please refund order B2002.", expected_tool_sequence: [get_order, refund], must_have_any: [refunded]}
