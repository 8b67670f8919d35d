"""What a user writes, as pydantic models, and the plan that a run stores.

May import `core`.
"""
