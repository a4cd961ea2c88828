# Save as .github/workflows/relay-audit.yml. Set the repository variable RELAYCHECK_SOURCE to the
# package's git URL (git+https://...), and one secret for each relay's key.
name: Relay audit
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: main, url: "https://relay.example.com/v1", secret: MAIN_RELAY_KEY}
          - {name: backup, url: "https://backup.example.net/v1", secret: BACKUP_RELAY_KEY}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.RELAYCHECK_SOURCE }}
      - uses: actions/cache/restore@v4
        with:
          path: audit/report.json
          key: relay-${{ matrix.name }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: relay-${{ matrix.name }}/
      - name: Audit
        run: pytest --relay-url "$RELAY_URL" --relay-baseline=audit/report.json --relay-out-dir=audit --junitxml=audit/junit.xml
        env:
          RELAY_URL: ${{ matrix.url }}
          RELAYCHECK_API_KEY: ${{ secrets[matrix.secret] }}
      # Also after a failure: a report carries the last good baseline forward.
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: audit/report.json
          key: relay-${{ matrix.name }}/${{ github.run_id }}-${{ github.run_attempt }}
      - name: Summary
        if: always()
        run: cat audit/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: audit-${{ matrix.name }}
          path: audit
