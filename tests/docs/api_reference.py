"""Writes docs/api.md from the docstrings of the public names."""

import inspect
import re
from pathlib import Path

import cbowkit

PAGE = Path(__file__).parents[2] / "docs" / "api.md"
INNER = (
    "_",
    "tree_",
    "adopt",
    "gather",
    "mixed",
    "save_",
    "packed",
    "unpack",
    "sharing",
)


def signature(value):
    """The parameters with their defaults. The types are in the source."""
    if isinstance(value, property) or not callable(value):
        return ""
    if inspect.isclass(value):
        if issubclass(value, Exception):
            return ""
        value = value.__new__ if issubclass(value, tuple) else value.__init__
    parameters = inspect.signature(value).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "_cls")]
    return str(inspect.Signature(bare))


def entry(name, value, level):
    text = inspect.cleandoc(value.__doc__ or "")
    text = re.sub(r"(?s)(>>> .*)", lambda match: f"```pycon\n{match[1]}\n```", text)
    call = f"`{name}{signature(value)}`"
    return "\n\n".join(filter(None, [f"{'#' * level} {name}", call, text]))


def own_members(cls):
    return vars(cls) if cls.__name__ in ("Lookup", "Queries", *cbowkit.__all__) else ()


def render():
    names = {name: getattr(cbowkit, name) for name in cbowkit.__all__ if name != "functional"}
    for name in cbowkit.functional.__all__:
        if name not in names:
            names[f"functional.{name}"] = getattr(cbowkit.functional, name)
    parts = ["# API reference", "`nox -s api` writes this page from the docstrings."]
    for name, value in names.items():
        parts.append(entry(name, value, 2))
        if inspect.isclass(value) and not issubclass(value, tuple):
            for member in (m for part in value.__mro__[-2::-1] for m in own_members(part)):
                attribute = getattr(value, member)
                documented = inspect.isroutine(attribute) or isinstance(attribute, property)
                if documented and not member.startswith(INNER):
                    parts.append(entry(f"{name}.{member}", attribute, 3))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
