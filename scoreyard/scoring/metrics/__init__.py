"""One module for each metric type, named after it and holding one class with that `type`.

May import every other subpackage of `scoring`.
"""
