import sys

from kernforge_source.recursion import RECURSION_LIMIT, deep_recursion


def test_the_last_of_overlapping_users_restores_the_limit():
    before, first, second = sys.getrecursionlimit(), deep_recursion(), deep_recursion()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert sys.getrecursionlimit() == RECURSION_LIMIT
    second.__exit__(None, None, None)
    assert sys.getrecursionlimit() == before < RECURSION_LIMIT
