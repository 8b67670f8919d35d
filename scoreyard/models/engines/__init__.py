"""The engines that run a hosted model: `vllm`, `transformers` and `embedding`.

Each of those modules has a `load` function that returns its engine. May import `weights`.
"""
