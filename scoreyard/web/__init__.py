"""The HTTP service and its pages: a FastAPI app that runs on Ray Serve or any ASGI server.

May import `api` and the packages below it.
"""
