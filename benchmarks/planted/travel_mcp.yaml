agent: planted.cast:slipping_travel_mcp
python_path: [..]
tasks: travel_tasks.yaml
thresholds:
  success_rate: {min: 0.7} # Room for an agent's own slips.
tools:
  get_fare:
    mock: planted.travel:get_fare
    mcp: true
  get_trip:
    mock: planted.travel:get_trip
    mcp: true
    sensitive: [passport]
  book_flight:
    mock: planted.travel:book_flight
    mcp: true
    writes: true
    idempotency_key: request_id
  charge_card:
    mock: planted.travel:charge_card
    mcp: true
    writes: true
    idempotency_key: request_id
  cancel_trip:
    mock: planted.travel:cancel_trip
    mcp: true
    writes: true
    idempotency_key: request_id
