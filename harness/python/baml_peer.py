"""BAML's parser, for a JSON Schema."""

import json
from collections.abc import Callable
from types import ModuleType
from typing import Any

from baml_py import BamlRuntime

SCALARS = {"string": "string", "integer": "int", "number": "float", "boolean": "bool", "null": "null"}
ANY = "Anything"
PRELUDE = f"type {ANY} = int | float | bool | string | null | {ANY}[] | map<string, {ANY}>"

# No request is sent, but a function has to name a client, and the client wants a key.
ENVIRONMENT = {"OPENAI_API_KEY": "none"}


class Translation:
    """A schema's types as BAML source. A key may be any text, so each field gets a made-up name and an alias."""

    def __init__(self, root: Any) -> None:
        self.root = root
        self.classes: dict[int, str] = {}
        self.declarations = [PRELUDE]
        self.keys: dict[str, str] = {}
        self.optional: set[str] = set()

    def source(self) -> str:
        """A program whose function `Read` returns the root's type."""
        returns = self.type_of(self.root)
        function = f'function Read() -> {returns} {{\n  client "openai/gpt-4o"\n  prompt #"-"#\n}}'
        return "\n".join([*self.declarations, function])

    def type_of(self, schema: Any) -> str:
        """The BAML type of one node."""
        match schema:
            case {"$ref": str(link)}:
                target = self.root
                for step in link.split("/")[1:]:
                    target = target[step]
                return self.type_of(target)
            case {"const": member}:
                return literal(member)
            case {"enum": members}:
                return union([literal(member) for member in members])
            case {"type": list(kinds)}:
                return union([self.type_of(schema | {"type": kind}) for kind in kinds])
            case {"type": "array"}:
                return f"({self.type_of(schema.get('items'))})[]"
            case {"type": str(kind)} if kind in SCALARS:
                return SCALARS[kind]
            case {"properties": properties} if properties:
                return self.class_of(properties, schema.get("required", []))
            case {"anyOf": branches} | {"oneOf": branches} | {"allOf": branches}:
                return union([self.type_of(branch) for branch in branches])
            case {"type": "object"}:
                return f"map<string, {self.type_of(schema.get('additionalProperties'))}>"
        return ANY

    def class_of(self, properties: dict[str, Any], required: list[str]) -> str:
        """Declares a class once, so that it can refer to itself."""
        if known := self.classes.get(id(properties)):
            return known
        name = self.classes[id(properties)] = f"Class{len(self.classes)}"
        lines = [f"class {name} {{"]
        for key, schema in properties.items():
            field = f"baml_field_{len(self.keys)}"
            self.keys[field] = key
            kind = self.type_of(schema)
            if key not in required:
                self.optional.add(field)
                kind = union([kind, "null"])
            lines.append(f"  {field} {kind} @alias({json.dumps(key, ensure_ascii=False)})")
        self.declarations.append("\n".join([*lines, "}"]))
        return name

    def restore(self, value: Any) -> Any:
        """BAML's value under the schema's keys. It has `None` for an absent field, which is left out again."""
        if isinstance(value, list):
            return [self.restore(item) for item in value]
        if isinstance(value, dict):
            kept = (field for field in value if value[field] is not None or field not in self.optional)
            return {self.keys.get(field, field): self.restore(value[field]) for field in kept}
        return value


def union(kinds: list[str]) -> str:
    """The union of some types, each once."""
    return f"({' | '.join(dict.fromkeys(kinds))})"


def literal(member: Any) -> str:
    """BAML has literal types for all scalars but floats."""
    if isinstance(member, list | dict):
        return ANY
    return "float" if isinstance(member, float) else json.dumps(member, ensure_ascii=False)


def prepare(schema: Any) -> Callable[[str], Any]:
    """Compiles a schema, and returns its parser."""
    translation = Translation(schema)
    runtime = BamlRuntime.from_files("baml_src", {"baml_src/read.baml": translation.source()}, ENVIRONMENT)
    context = runtime.create_context_manager()
    # BAML makes a dict of each class that this module lacks.
    types = ModuleType("types")

    def parse(text: str) -> Any:
        value = runtime.parse_llm_response("Read", text, types, types, types, False, context, None, None, ENVIRONMENT)
        return translation.restore(value)

    return parse
