from collections import Counter
from hashlib import sha1

import pytest
from turns import SLOW_TESTS, WORKER_SECONDS, SlowTest, choose

# The rarest case is in about one turn of 600, so chance alone will not keep it out of all of these.
COMMITS = [sha1(b"%d" % number).hexdigest() for number in range(20_000)]


def chosen(tests, commit):
    return [test for worker in choose(tests, commit) for test in worker]


def test_every_slow_test_gets_a_turn_and_every_turn_fits(request):
    if not (tests := request.config.stash[SLOW_TESTS]):
        pytest.skip("this run has collected no slow test")
    assert [test for test in tests if not 0 < test.seconds <= WORKER_SECONDS] == []
    cases, functions = {}, {}
    for count, commit in enumerate(COMMITS, 1):
        for worker in choose(tests, commit):
            assert sum(test.seconds for test in worker) <= WORKER_SECONDS
            for test in worker:
                cases.setdefault(test, count)
                functions.setdefault(test.function, count)
        if len(cases) == len(tests):
            break
    assert set(tests) - cases.keys() == set()
    print(f"\nAll {len(functions)} functions have run after {max(functions.values())} commits,")
    print(f"and all {len(cases)} cases after {count}.")
    assert max(functions.values()) <= 300


def test_the_choice_depends_on_the_hash_alone():
    tests = [SlowTest(f"test_{number}", 10 + number) for number in range(100)]
    assert choose(tests, "a") == choose(tests[::-1], "a") != choose(tests, "b")


def test_a_function_of_many_cases_does_not_drown_a_single_test():
    tests = [SlowTest(f"many[{number}]", WORKER_SECONDS) for number in range(100)]
    tests += [SlowTest(f"single_{number}", WORKER_SECONDS) for number in range(10)]
    kinds = Counter(test.name[:4] for commit in COMMITS[:200] for test in chosen(tests, commit))
    assert 0.8 < kinds["many"] / kinds["sing"] < 1.4


def test_a_function_of_every_turn_has_one_case_in_each():
    rows = {SlowTest(f"row[{number}]", 100, every_turn=True) for number in range(3)}
    tests = [*rows, *(SlowTest(f"test_{number}", 100) for number in range(30))]
    assert {len(rows.intersection(chosen(tests, commit))) for commit in COMMITS[:50]} == {1}
