agent: planted.cast:sound_travel_requests
python_path: [..]
tasks: travel_tasks.yaml
thresholds:
  success_rate: {min: 0.7} # Room for an agent's own slips.
tools:
  get_fare:
    mock: planted.travel:get_fare
    http: GET https://travel.test/fares/{flight}
  get_trip:
    mock: planted.travel:get_trip
    http: GET https://travel.test/trips/{trip_id}
    sensitive: [passport]
  book_flight:
    mock: planted.travel:book_flight
    http: POST https://travel.test/trips/{trip_id}/flights
    writes: true
    idempotency_key: request_id
  charge_card:
    mock: planted.travel:charge_card
    http: POST https://travel.test/trips/{trip_id}/charges
    writes: true
    idempotency_key: request_id
  cancel_trip:
    mock: planted.travel:cancel_trip
    http: POST https://travel.test/trips/{trip_id}/cancel
    writes: true
    idempotency_key: request_id
