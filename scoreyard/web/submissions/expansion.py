"""Keeps templates from HTTP to the part of Jinja whose work grows in step with an item's size.

Jinja's sandbox guards the process's objects, but not its time or memory: `'a' * 10**10` passes.
"""

from jinja2 import Environment, TemplateSyntaxError, nodes

from scoreyard.spec.prompt_template import _JINJA, _PLACEHOLDER, syntax_error
from scoreyard.web.errors import ForbiddenError

_LONGEST, _MOST_VARIABLES, _MOST_NODES = 50_000, 100, 500
_MOST_FILTERS_IN_A_ROW, _LONGEST_ARGUMENT = 3, 20
_FILTERS = "default", "first", "join", "last", "length", "lower", "tojson", "trim", "upper"
_TESTS = "defined", "undefined", "none", "string"
_PLAIN = (
    *(nodes.Template, nodes.Output, nodes.TemplateData, nodes.Const, nodes.Neg),
    *(nodes.Getattr, nodes.Getitem, nodes.Slice, nodes.If, nodes.CondExpr),
    *(nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not, nodes.Tuple),
)
_RULES = (
    "Over HTTP a template may hold variables, `if`, one level of `for` over a variable that shows "
    f"only its own element, and the filters {', '.join(_FILTERS)}."
)


def check_template(source: str) -> None:
    """Raise if a prompt template is too large, or uses Jinja that isn't allowed over HTTP."""
    if len(source) > _LONGEST or source.count("${") + source.count("{{") > _MOST_VARIABLES:
        raise ForbiddenError(
            "a template may have {characters:,} characters and {variables} variables.",
            code="template_too_large",
            characters=_LONGEST,
            variables=_MOST_VARIABLES,
        )
    if not _JINJA.search(source):
        return
    try:
        tree = Environment().parse(_PLACEHOLDER.sub("{{ _column }}", source))
        if sum(1 for _ in tree.find_all(nodes.Node)) > _MOST_NODES:
            raise ForbiddenError("the template is too complex to be used over HTTP.")
        _check(tree, None)
    except TemplateSyntaxError as error:
        raise syntax_error(error.lineno, error.message) from None
    except RecursionError:
        raise ForbiddenError("the template is nested too deeply.") from None


def _check(node: nodes.Node, in_loop: set[str] | None, filters: int = 0) -> None:
    """`in_loop` holds the names that the loop around this node has bound."""
    if isinstance(node, nodes.For):
        fits = in_loop is None and not node.recursive
        _check(node.iter, None)
        bound = (name.name for name in node.find_all(nodes.Name) if name.ctx == "store")
        in_loop = {"loop", *bound}
    elif isinstance(node, nodes.Name):
        fits = node.name != "self" and (in_loop is None or node.name in in_loop)
    elif isinstance(node, nodes.Filter):
        filters += 1
        given = [*node.args, *node.kwargs, *filter(None, (node.dyn_args, node.dyn_kwargs))]
        fits = node.name in _FILTERS and filters <= _MOST_FILTERS_IN_A_ROW
        fits = fits and all(map(_is_short_text, given))
    elif isinstance(node, nodes.Test):
        fits = node.name in _TESTS
    else:
        fits = isinstance(node, _PLAIN)
    if not fits:
        raise ForbiddenError(
            "template line {line}: this is not allowed. {rules}",
            code="template_not_allowed",
            line=node.lineno,
            rules=_RULES,
        )
    for child in node.iter_child_nodes(exclude=("iter",)):
        _check(child, in_loop, filters)


def _is_short_text(node: nodes.Node) -> bool:
    value = node.value if isinstance(node, nodes.Const) else None
    return isinstance(value, str) and len(value) <= _LONGEST_ARGUMENT
