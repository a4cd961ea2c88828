"""The report as HTML that needs nothing beside it."""
