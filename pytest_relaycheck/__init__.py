"""Audit an LLM API relay with pytest."""
