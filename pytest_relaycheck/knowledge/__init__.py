"""What is known without asking: model families, token counts, which models to pick."""
