"""Post new findings to a webhook: `WEBHOOK_URL=... pytest --relay-demo=swapped --relay-baseline=last`."""

import os

import requests


def pytest_relay_report(report):
    url = os.environ.get("WEBHOOK_URL")
    if url and report.new_findings:
        lines = [
            f"{finding.id} ({finding.severity.value}) in {finding.check}" for finding in report.new_findings
        ]
        requests.post(
            url, json={"text": "\n".join([f"New on {report.target}:", *lines])}, timeout=10
        ).raise_for_status()
