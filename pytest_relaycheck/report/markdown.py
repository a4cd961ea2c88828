"""The report as Markdown."""

from .model import Report


def render_markdown(report: Report) -> str:
    return report.verdict
