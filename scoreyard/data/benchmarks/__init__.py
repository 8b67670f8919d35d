"""The built-in benchmarks, one YAML file each, and the code that finds and reads them.

May import `formats`, `cells`, `layouts` and `sources`."""
