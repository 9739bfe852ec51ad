name: fallback
description: A search service slows down for two seconds. Its backup has two thirds of its capacity.
python_path: [..]
agent: tools_mock.fallback.agents:blind # or :careful
tasks:
  - id: returns
    instruction: How do I return a parcel?
    expected_tool_sequence: [search]
    must_have_any: [Found]

tools:
  search:
    returns: {title: Returning a parcel}
    latency_ms: {p50: 45, p95: 80}
    capacity: {concurrent: 9, queue: 50000, status: 503, retry_after: 0.1}
    outages:
      - {start: 2, end: 4, kind: brownout, slowdown: 4, errors: 0}
    fallback: backup_search
  backup_search:
    returns: {title: Returning a parcel}
    latency_ms: {p50: 45, p95: 80}
    capacity: {concurrent: 6, queue: 12, retry_after: 0.1}

noise:
  tool:
    error: 1
    rate_limit: {retry_after: 0.1}
    timeout: {seconds: 1}
