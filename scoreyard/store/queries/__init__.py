"""Read-only queries behind reports, forecasts and the pages' menus.

May use the modules of `store`.
"""
