"""Writes reference.md from the docstrings of the public names."""

import inspect
import re
import textwrap
from pathlib import Path

import spanvote

HEAD = """# Reference

This page is generated from the docstrings, by `python docs/reference.py`. The examples run in a
clone of the repository. [Python](python.md) is the guide, and shows how to write your own `Method`.
"""
ITEM = re.compile(r"(?m)^((?:[a-z_]+, )*[a-z_]+|Returns|Raises): ")


def signature(name, function):
    try:
        given = inspect.signature(function).parameters.values()
    except ValueError:
        return name
    bare = (
        own.replace(annotation=own.empty, default=... if own.name == "progress" else own.default)
        for own in given
        if own.name != "self"
    )
    return f"{name}{inspect.Signature(bare)}".replace("=<factory>", "=...").replace(
        "Ellipsis", "..."
    )


def section(level, name, value):
    text, _, example = inspect.getdoc(value).partition("\nExample:\n")
    text = ITEM.sub(lambda found: f"- **{found[1]}**: ", text)
    parts = [f"{level} {name}", f"`{signature(name, value)}`", text.strip()]
    if example:
        # As ruff formats it: a class has two blank lines around it.
        code = f"import spanvote\n\n{textwrap.dedent(example).strip()}"
        if "\nclass " in code:
            code = re.sub(r"\n\n(?=\S)", "\n\n\n", code)
        parts.append(f"```python\n{code}\n```")
    members = vars(value).items() if inspect.isclass(value) and level == "##" else ()
    parts += [
        section("###", f"{name}.{key}", own)
        for key, own in members
        if inspect.isfunction(own) and f"{name}.{key}" in METHODS
    ]
    return "\n\n".join(parts)


METHODS = (
    "Corpus.get",
    "Corpus.to_dicts",
    "Document.to_dict",
    "Model.predict",
    "Method.fit",
    "Method.predict",
)


def page():
    names = sorted(spanvote.__all__, key=lambda name: (name[0].isupper(), name))
    sections = (section("##", name, getattr(spanvote, name)) for name in names)
    return HEAD + "\n" + "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8")
