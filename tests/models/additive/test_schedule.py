import pytest

from pacbayes.models.additive.schedule import Schedule


@pytest.mark.parametrize(
    ("max_thin", "thin", "draws", "ess", "affordable", "expected"),
    [
        pytest.param(None, 4, 4000, 300, 100, (8, True), id="nearly there"),
        pytest.param(None, 4, 4000, 50, 100, (16, False), id="far off"),
        pytest.param(None, 16, 4000, 100, 50, (50, False), id="as far as the budget goes"),
        pytest.param(None, 64, 4000, 300, 100, None, id="over the budget"),
        pytest.param(None, 4, 4000, 2, 100, (16, False), id="a poor first run gets another"),
        pytest.param(None, 16, 4000, 8, 100, None, id="hopeless"),
        pytest.param(100, 16, 4000, 8, 1, (64, False), id="the user's limit overrides both"),
        pytest.param(4, 4, 4000, 300, 100, None, id="at the user's limit"),
        pytest.param(None, 4, 400, 300, 100, None, id="too few draws to converge"),
    ],
)
def test_the_next_thinning(max_thin, thin, draws, ess, affordable, expected):
    schedule = Schedule(None, None, 4, max_thin, 1, False)
    assert schedule.next_run(thin, thin == 4, draws, ess, affordable) == expected
