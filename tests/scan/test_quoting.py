"""Steps quote code as it was written, and the underline finds it."""

import pytest

from kernforge_scan.quoting import as_written


@pytest.mark.parametrize(
    ("expanded", "source", "quoted"),
    [
        ("n > 256", "if (n > LIMIT || n < other) // LIMIT", "n > LIMIT"),
        ("n < (sizeof(HEAD) + 4) + 1", "if (n < SIZE(HEAD) + 1)", "n < SIZE(HEAD) + 1"),
        ("n + 8 > (64 * 2)", "if (n + PAD >\n    MOST)", "n + PAD > MOST"),
        ("n == 1", "if (n == ONE || n == TWO)", "n == 1"),
        ("(n) > 7", "if (IS_BIG(n))", "(n) > 7"),
        ("n > 256", "if (m > LIMIT)", "n > 256"),
        ("n > 256", "if (n > LIMIT + 1)", "n > 256"),
        ("n > 256", "", "n > 256"),
    ],
)
def test_macros_get_their_names_back(expanded, source, quoted):
    assert as_written(f"`{expanded}` is true", source.split("\n")) == f"`{quoted}` is true"


def test_the_underline_is_on_the_test_or_the_macro_that_holds_it(driver):
    driver.edit("#include <ntddk.h>", "#define PAGE 4096\n#define IS_LATE(n) ((n) > 9)")
    driver.edit("if (early == 4096)", "if (IS_LATE(early) && early == PAGE)")
    lines = driver.run("scan").out.splitlines()
    code = next(line for line in lines if "IS_LATE(early) &&" in line)

    def underlined(words):
        marks = next(line for line in lines if words in line).partition(". ")[0]
        return code[marks.index("-") : marks.rindex("-") + 1]

    assert underlined("> 9` is true") == "IS_LATE(early)"
    assert underlined("`early == PAGE` is true") == "early == PAGE"
