"""What the schemas of types have in common, whether the types are pydantic's or not."""

from typing import Any

Schema = dict[str, Any]
AS_TEXT = "x-sapwood-as-text"
"""The keyword by which a number comes back as a string of its digits."""
FORBID_UNKNOWN_KEYS = "x-sapwood-forbid-unknown-keys"
"""The keyword by which a key that matches no field is a mismatch."""
EXCLUSIVE_KEYS = "x-sapwood-exclusive-keys"
"""The keyword by which a record in a union rejects the keys that only another record declares."""
ALIAS_GROUPS = "x-sapwood-python-alias-groups"
"""An annotation of an object: for each field with several aliases, their paths. The core ignores it."""
UNION_DECIMAL: Schema = {"type": ["number", "string"], "pattern": r"^-?\d+(\.\d+)?$"}
"""A `Decimal` in a union with another type."""


def resolve(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    return definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)


def union(branches: list[Schema]) -> Schema:
    """A union. Digits as text would be taken for another branch, so there a `Decimal` stays as it was written."""
    if sum(branch.get("type") != "null" for branch in branches) > 1:
        return {"anyOf": [UNION_DECIMAL if AS_TEXT in branch else branch for branch in branches], EXCLUSIVE_KEYS: True}
    return {"anyOf": branches}
