"""The messages of faults, which are templates: `{name}` is a field, and a literal brace is doubled."""

from __future__ import annotations

import re
from collections.abc import Mapping

_TOKEN = re.compile(r"\{\{|\}\}|\{(\w+)\}")


def escape(text: str) -> str:
    """The template that stands for exactly this text."""
    return text.replace("{", "{{").replace("}", "}}")


def fill(template: str, fields: Mapping[str, object]) -> str:
    """The text, with these values in their fields. Any other field stays as it is written."""
    return _TOKEN.sub(
        lambda token: str(fields.get(token[1], token[0])) if token[1] else token[0][0], template
    )


def rename(template: str, names: Mapping[str, str]) -> str:
    """The same template with other names for its fields."""
    return _TOKEN.sub(lambda token: f"{{{names[token[1]]}}}" if token[1] in names else token[0], template)
