"""The pages. The server writes their HTML, and their scripts make changes through the API.

May import every other subpackage of `web`.
"""

from fastapi import APIRouter

from scoreyard.web.pages import across_runs, assets, labelling, new, people, runs

router = APIRouter(include_in_schema=False)
for _module in (assets, runs, across_runs, new, labelling, people):
    router.include_router(_module.router)
