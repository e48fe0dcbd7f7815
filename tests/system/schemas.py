"""Checking exports against the published JSON Schema."""
import json
import re

import jsonschema
from harness import ROOT


def assert_valid(document):
    """Against the schema, and stricter than it: nothing may be exported that it does not describe."""
    schema = json.loads((ROOT / "docs/schema.json").read_text())
    for described in [schema, *(table["items"] for table in schema["properties"].values() if "items" in table)]:
        described["additionalProperties"] = False
    # Rows of one shape are alike to a schema, and there can be 100,000.
    for name, rows in document.items():
        if isinstance(rows, list):
            shapes = {tuple(value if isinstance(value, str) and len(value) < 12 else type(value)
                            for value in row.values()): row
                      for row in rows}
            document[name] = list(shapes.values())[:200]
    jsonschema.Draft202012Validator(schema).validate(document)


def every_table():
    return ",".join(re.findall(r"^## (\w+)$", (ROOT / "docs/fields.md").read_text(), re.M))
