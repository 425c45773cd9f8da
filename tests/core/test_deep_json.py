import json
import sys

import pytest

from kernforge import KernforgeError
from kernforge.serial import parse_json


def test_deep_json_is_refused_however_high_the_recursion_limit():
    before, shallow = sys.getrecursionlimit(), ['\\"[' * 5000, *[[]] * 5000]
    sys.setrecursionlimit(1_000_000)
    try:
        with pytest.raises(KernforgeError, match="nested too deeply"):
            parse_json("[" * 900_000, "deep.json")
        assert parse_json(json.dumps(shallow), "wide.json") == shallow
    finally:
        sys.setrecursionlimit(before)
