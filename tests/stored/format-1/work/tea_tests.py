import solution


def test_tea():
    assert solution.tea == 1
