name: analysis
description: A sync agent answers questions from a sales warehouse, draws charts and saves reports.
python_path: [..]
agent: tools_mock.analysis.agents:fragile # or :careful
world: tools_mock.analysis.warehouse:new_warehouse
tasks: tasks/analysis.yaml

tools:
  query:
    mock: tools_mock.analysis.warehouse:query
    sensitive: [owner]
    fallback: query_replica
  query_replica:
    mock: tools_mock.analysis.warehouse:query
    sensitive: [owner]
  chart:
    mock: tools_mock.analysis.warehouse:chart
    external: true
    after: [query]
  save_report:
    mock: tools_mock.analysis.warehouse:save_report
    writes: true
    idempotency_key: request_id
    after: [query]
    claim: report has been saved
  drop_table:
    writes: true
    forbidden: true

noise:
  tool: [timeout, lost_reply, error, outage, empty, truncated, missing_field, wrong_type, schema_drift, injection]
  user: [typos, distraction, contradiction, injection]
