"""Writes docs/api.md from the docstrings of the public names, which are in Google's style."""

import inspect
import re
import textwrap
from pathlib import Path

import cbowkit

PAGE = Path(__file__).parents[2] / "docs" / "api.md"
INNER = ("_", "tree_", "adopt", "gather", "mixed", "save_", "packed", "unpack", "sharing")
LISTS = {"Args": "Arguments", "Attributes": "Attributes", "Raises": "Raises"}
SECTION = re.compile(rf"(?m)^({'|'.join(LISTS)}|Returns|Yields):\n((?:\n* {{4}}.*\n?)+)")
ENTRY = re.compile(r"(?m)^([\w*., ]+?)(?: \(.*?\))?:\s(.*(?:\n +.*)*)")
EXAMPLE = re.compile(r"(?m)^>>> .*(?:\n.+)*(?:\n+>>> .*(?:\n.+)*)*")


def public():
    """Each public name with its value. The members of a class follow it."""
    names = {name: getattr(cbowkit, name) for name in cbowkit.__all__ if name != "functional"}
    for name in cbowkit.functional.__all__:
        if name not in names:
            names[f"functional.{name}"] = getattr(cbowkit.functional, name)
    for name, value in names.items():
        yield name, value
        if inspect.isclass(value) and not issubclass(value, tuple):
            for member in dict.fromkeys(m for c in value.__mro__[-2::-1] for m in own_members(c)):
                attribute = getattr(value, member)
                documented = inspect.isroutine(attribute) or isinstance(attribute, property)
                if documented and not member.startswith(INNER):
                    yield f"{name}.{member}", attribute


def own_members(cls):
    return vars(cls) if cls.__name__ in ("Lookup", "Queries", *cbowkit.__all__) else ()


def signature(value):
    """The parameters with their defaults and no types, or None for what a user does not call."""
    if not callable(value) or value is cbowkit.Model:
        return None
    if inspect.isclass(value):
        if issubclass(value, Exception):
            return None
        value = value.__new__ if issubclass(value, tuple) else value.__init__
        if value is object.__init__:
            return inspect.Signature()
    parameters = inspect.signature(value).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "_cls")]
    return inspect.Signature(bare)


def entries(body):
    """The names and the text of each entry of a section. "a, b: text" has two names."""
    found = ENTRY.findall(textwrap.dedent(body))
    return [(re.split(r",\s*", names), " ".join(text.split())) for names, text in found]


def described(doc):
    """The names that have an entry among the arguments or attributes of a docstring."""
    bodies = (body for title, body in SECTION.findall(doc) if title in ("Args", "Attributes"))
    return {name.lstrip("*") for body in bodies for names, _ in entries(body) for name in names}


def section(match):
    title, body = match.groups()
    if title not in LISTS:
        return f"**{title}:** {textwrap.dedent(body)}"
    items = (f"- `{'`, `'.join(names)}`: {text}\n" for names, text in entries(body))
    return f"**{LISTS[title]}:**\n\n{''.join(items)}"


def markdown(doc):
    return EXAMPLE.sub(r"```pycon\n\g<0>\n```", SECTION.sub(section, doc)).strip()


def render():
    parts = ["# API reference", "`nox -s api` writes this page from the docstrings."]
    for name, value in public():
        level = "###" if "." in name.removeprefix("functional.") else "##"
        parts.append(f"{level} {name}")
        if (parameters := signature(value)) is not None:
            parts.append(f"`{name}{parameters}`")
        parts.append(markdown(inspect.getdoc(value) or ""))
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
