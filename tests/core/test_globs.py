import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernforge.globs import matches


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("**/*.inf", "a.inf", True),
        ("**/driver/**/*.c", "driver/a.c", True),
        ("**/driver/**/*.c", "src/driver/x/y/a.c", True),
        ("**/driver/**/*.c", "mydriver/a.c", False),
        ("*.inf", "deep/er/a.inf", True),
        ("src/*.c", "src/x/a.c", False),
        ("src/**", "src/x/a.c", True),
        ("a?c", "a/c", False),
        ("**/*build.cs", "Source/Game.Build.cs", True),
        (".\\Driver\\*.C", "driver/a.c", True),
        ("[a].c", "[a].c", True),
        ("", "a.c", False),
        ("*a" * 200 + "b*c", "b" + "a" * 250 + "c", False),
    ],
)
def test_patterns(pattern, path, expected):
    assert matches([pattern], [path]) is expected


AS_REGEX = {"a": "a", "b/": "b/", "*b": "[^/]*b", "?": "[^/]", "**a": ".*a", "**/": "(.*/)?"}


@given(st.lists(st.sampled_from(list(AS_REGEX)), max_size=4), st.text("ab/", max_size=7))
def test_agrees_with_a_regular_expression(tokens, path):
    regex = "".join(AS_REGEX[token] for token in tokens)
    expected = any(re.fullmatch(regex, each) for each in (path, path.rpartition("/")[2]))
    assert matches(["".join(tokens)], [path]) is expected
