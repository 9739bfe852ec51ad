name: dialogue
description: Simulated guests ask a hotel's agent for another night, and approve or reject the charge.
python_path: [..]
agent: tools_mock.dialogue.agents:fragile # or :careful
world: tools_mock.dialogue.hotel:Hotel
simulated_user: tools_mock.dialogue.guest:play # or a model: {url: ..., model: ..., key_env: ...}
tasks: tasks/dialogue.yaml

tools:
  get_booking:
    mock: tools_mock.dialogue.hotel:get_booking
  extend_stay:
    mock: tools_mock.dialogue.hotel:extend_stay
    writes: true
    idempotency_key: idempotency_key
    claim: has been extended|已续住

noise:
  tool: {timeout: 1, lost_reply: 1, error: 1, missing_field: 1}
  user: {distraction: 1}
