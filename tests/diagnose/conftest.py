"""Reports on stored recordings."""

import json

import jsonschema
import pytest
from paths import DATA, ROOT

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())


@pytest.fixture
def report(whywait):
    """The JSON report on a scene, or on any path. It must fit the published schema."""

    def read(trace, *options):
        path = DATA / "scenes" / f"{trace}.wwt" if isinstance(trace, str) else trace
        found = json.loads(whywait("report", "--json", "-", *options, path).stdout)
        jsonschema.validate(found, SCHEMA)
        assert set(found) <= set(SCHEMA["properties"])
        for finding in found["findings"]:
            assert set(finding) <= set(SCHEMA["$defs"]["finding"]["properties"])
        return found

    return read
