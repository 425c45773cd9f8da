import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernforge_root_cause.fulltext import Terms
from kernforge_root_cause.symptom import Frame, read_symptom


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ("03 ffff sensor!Ring::Push+0x1e", Frame("Ring::Push")),
        ("02 ffff FLTMGR!FltpDispatch+0x1e", Frame("FltpDispatch", system=True)),
        (r"Game!AHero::Tick() [D:\g\Hero.cpp:41]", Frame("AHero::Tick", r"\g\Hero.cpp", 41)),
        (r"Assertion failed: x [File:D:\g\Hero.cpp] [Line: 9]", Frame("", r"\g\Hero.cpp", 9)),
        (
            r"x\n   at A.Cart.Pay(Int32 n) in C:\s\Cart.cs:line 7",
            Frame("A.Cart.Pay", r"\s\Cart.cs", 7),
        ),
        ("x\n\tat a.Cart.pay(Cart.java:7)", Frame("a.Cart.pay", "Cart.java", 7)),
        ("x\n    at async pay (/s/cart.js:7:2)", Frame("pay", "/s/cart.js", 7)),
        ("main.(*Cart).Pay(0x0)\n\t/s/cart.go:7 +0x1d", Frame("Pay", "/s/cart.go", 7)),
        ("x\n   3: shop::pay\n        at ./src/a.rs:7:5", Frame("shop::pay", "./src/a.rs", 7)),
        ("    #1 0x4f in parse /s/p.c:7:3", Frame("parse", "/s/p.c", 7)),
        ("FAULTING_SOURCE_FILE:  q.c\n\nFAULTING_SOURCE_LINE_NUMBER:  7", Frame("", "q.c", 7)),
    ],
)
def test_frames(text, frame):
    assert read_symptom(text.replace(r"x\n", "x\n")).frames == (frame,)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("bugcheck 0xD1 on boot", "DRIVER_IRQL_NOT_LESS_OR_EQUAL"),
        ("The bugcheck was: 0x0000003b (0xc0000005)", "SYSTEM_SERVICE_EXCEPTION"),
        ("BugCheck 1000007E, {c0000005}", "SYSTEM_THREAD_EXCEPTION_NOT_HANDLED"),
        ("블루스크린 0x50 발생", "PAGE_FAULT_IN_NONPAGED_AREA"),
        ("Stop code: bad_pool_caller", "BAD_POOL_CALLER"),
        ("I stop a service and get a bugcheck a minute later", ""),
    ],
)
def test_bugchecks(text, name):
    assert read_symptom(text).bugcheck == name


def test_coloured_log_reads_like_a_plain_one():
    assert read_symptom("\x1b[1;31mERROR\x1b[0m ring full") == read_symptom("ERROR ring full")


def test_issue_template_is_not_searched():
    text = "Rename fails\n# Environment\n * Windows version: 11\n - [x] I searched https://a.test/b"
    assert read_symptom(text).prose.split() == ["Rename", "fails"]


@pytest.mark.parametrize(
    ("word", "identifier", "fits"),
    [
        ("kicking", "KickMember", True),
        ("administrators", "IsAdminOnly", True),
        ("timestamp", "GetTimeStamp", True),
        ("time stamp", "timestamp", True),
        ("sendqueue", "FlushQueue", True),
        ("folder", "OpenDirectory", True),
        ("port", "ReportImport", False),
    ],
)
def test_words_meet_identifiers(word, identifier, fits):
    assert bool(Terms(word).of(identifier)) == fits


PIECES = [
    "nt!",
    "a.c",
    ":1",
    " @ ",
    "\n",
    "\t",
    " at ",
    "Arguments:",
    "큐",
    "(",
    "İ",
    "\u2028",
    "A_b",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join))
def test_any_text_is_read(text):
    symptom = read_symptom(text)
    assert all(frame.function or frame.file for frame in symptom.frames)
    assert all(weight > 0 for weight in Terms(symptom.prose).weights.values())
