"""Outside harnesses: commands that call a candidate through Scoreyard, and write metrics.json.

To a worker, one is a candidate's client whose response is that file. They run beside the driver,
where the spec's files are.
"""
