"""How an item becomes a response: generation, likelihood, stored outputs or an outside harness.

May import `models`, `data` and the packages below them."""
