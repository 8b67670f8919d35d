"""Runs many concurrent calls through one transformers model."""
