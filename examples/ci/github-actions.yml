# Save as .github/workflows/agent-gate.yml, in a repository with chaosbench.yaml
# and a requirements.txt that installs the agent and chaosbench.
name: Agent gate

on:
  pull_request:
  schedule:
    - cron: "0 2 * * *"

permissions:
  contents: read

# A new push makes the last one's verdict moot, so stop paying for it.
concurrency:
  group: agent-gate-${{ github.ref }}-${{ github.event_name }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: pip install -r requirements.txt
      - name: Gate
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          CHAOSBENCH_WEBHOOK: ${{ secrets.CHAOSBENCH_WEBHOOK }}
          CHAOSBENCH_WEBHOOK_SECRET: ${{ secrets.CHAOSBENCH_WEBHOOK_SECRET }}
        # Any exit code but 0 fails the job, so inconclusive blocks too. The nightly run only records a trend.
        # The gate stops once its verdict is settled. If the budget runs out first, it is inconclusive.
        run: |
          options=(--at 0.1 --max-usd 20 --out results/gate)
          if [ -d baselines ]; then options+=(--baseline); fi
          if [ "$GITHUB_EVENT_NAME" = schedule ]; then options+=(--warn-only); fi
          chaosbench gate "${options[@]}"
      - name: Summary
        if: ${{ !cancelled() && hashFiles('results/gate/summary.md') != '' }}
        run: cat results/gate/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: agent-gate
          path: results/gate
