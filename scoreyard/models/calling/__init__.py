"""What every call goes through: concurrency caps, rate limits, the budget, deadlines and retries.

May import `models.providers` and `models.errors`."""
