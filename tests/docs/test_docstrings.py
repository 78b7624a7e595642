import inspect

import pytest

from docs import api_reference

CALLS = {name: v for name, v in api_reference.public() if api_reference.signature(v) is not None}


@pytest.mark.parametrize("name", CALLS)
def test_a_public_call_describes_each_of_its_parameters(name):
    doc, parameters = inspect.getdoc(CALLS[name]), api_reference.signature(CALLS[name]).parameters
    assert doc
    assert set(parameters) - api_reference.described(doc) == set()


def test_sections_become_markdown():
    doc = """Add things.

    Args:
        a, b: Numbers, as in
            this: one.
        **more: Others.

    Returns:
        Their sum.

    Raises:
        ValueError: One is odd.

    >>> add(2, 2)
    4
    """
    assert api_reference.markdown(inspect.cleandoc(doc)).split("\n\n") == [
        "Add things.",
        "**Arguments:**",
        "- `a`, `b`: Numbers, as in this: one.\n- `**more`: Others.",
        "**Returns:** Their sum.",
        "**Raises:**",
        "- `ValueError`: One is odd.",
        "```pycon\n>>> add(2, 2)\n4\n```",
    ]
