"""The parts that only compute, on a clock that the tests set."""

import random
from collections import Counter
from math import e, inf

import pytest

import veery_mesh as mesh
from veery_mesh._admission import Admission
from veery_mesh._balancer import Balancer
from veery_mesh._breaker import Breaker
from veery_mesh._budget import Budget
from veery_mesh._endpoint import Endpoint
from veery_mesh._ewma import PeakEwma

NOW = 1000.0


@pytest.fixture(autouse=True)
def seeded():
    state = random.getstate()
    random.seed(1)
    yield
    random.setstate(state)


def withdrawals(budget, now):
    return sum(budget.withdraw(now) for _ in range(1000))


def test_budget_is_a_reserve_and_a_share_of_recent_calls():
    budget = Budget(0.25, 1)
    for _ in range(100):
        budget.deposit(NOW)
    assert [withdrawals(budget, NOW + later) for later in (0, 9, 12)] == [35, 0, 10]


def test_budget_does_not_hoard_old_deposits():
    budget = Budget(0.25, 0)
    for second in range(1000):
        for _ in range(4):
            budget.deposit(NOW + second)
    assert 10 <= withdrawals(budget, NOW + 999) <= 11


def tripped():
    breaker = Breaker()
    for _ in range(5):
        assert breaker.avoid_until < NOW + 0.5
        breaker.failed(NOW - 1, NOW)
    assert NOW + 0.5 <= breaker.avoid_until <= NOW + 1
    return breaker


def test_breaker_admits_one_probe_and_closes_when_it_succeeds():
    breaker = tripped()
    breaker.admit(NOW + 1)
    assert breaker.avoid_until == NOW + 2
    breaker.succeeded(NOW + 1, NOW + 1.1)
    breaker.admit(NOW + 1.1)
    assert breaker.avoid_until == 0


def test_breaker_rests_longer_after_each_failed_probe_up_to_a_bound():
    breaker = tripped()
    for longest in 2, 4, 8, 16, 30, 30:
        now = breaker.avoid_until
        breaker.failed(now, now)
        assert longest / 2 <= breaker.avoid_until - now <= longest


@pytest.mark.parametrize("outcome", [Breaker.succeeded, Breaker.failed])
def test_calls_from_before_the_trip_are_not_probes(outcome):
    breaker = tripped()
    rests_until = breaker.avoid_until
    outcome(breaker, NOW - 1, NOW + 0.01)
    assert breaker.avoid_until == rests_until


@pytest.mark.parametrize(("one_in", "trips"), [(3, True), (10, False)])
def test_breaker_trips_on_scattered_failures_only_if_they_are_frequent(one_in, trips):
    breaker = Breaker()
    for call in range(1, 31):
        (breaker.succeeded if call % one_in else breaker.failed)(NOW - 1, NOW)
    assert (breaker.avoid_until >= NOW + 0.5) == trips


def test_ewma_jumps_to_a_peak_fades_and_scales_with_pending_calls():
    ewma = PeakEwma()
    for latency in 0.001, 0.1, 0.001:
        ewma.observe(latency, NOW)
    assert ewma.load(NOW) == pytest.approx(0.1)
    ewma.pending = 2
    assert ewma.load(NOW + 10) == pytest.approx(0.3 / e)


def test_an_abandoned_call_counts_once_an_older_peak_has_faded():
    ewma = PeakEwma()
    ewma.observe(1, NOW)
    ewma.observe_at_least(0.001, NOW)
    assert ewma.load(NOW) == 1
    ewma.observe_at_least(0.5, NOW + 100)
    assert ewma.load(NOW + 100) >= 0.5


def endpoints(count):
    made = [Endpoint(f"replica-{number}:1", None, 1) for number in range(count)]
    for endpoint in made:
        endpoint.ewma.observe(0.001, NOW)
    return made


def picks(balancer):
    return Counter(balancer.pick(NOW) for _ in range(600))


def test_picks_are_even_but_for_the_slow_the_busy_and_the_failing():
    slow, busy, failing, *well = fleet = endpoints(6)
    assert min(picks(Balancer(fleet, 12, "a")).values()) > 70
    slow.ewma.observe(0.1, NOW)
    busy.ewma.pending = 5
    failing.breaker.cool(NOW)
    for shunned in slow, busy, failing:
        assert set(picks(Balancer([shunned, *well], 12, "a"))) == set(well)


def test_when_all_are_failing_the_first_to_recover_is_picked():
    fleet = endpoints(3)
    for endpoint, seconds in zip(fleet, (3, 1, 2), strict=True):
        endpoint.breaker.cool(NOW, seconds)
    assert set(picks(Balancer(fleet, 12, "a"))) == {fleet[1]}


def test_a_subset_changes_by_one_when_a_member_leaves_or_fails():
    fleet = endpoints(50)
    subset = set(picks(Balancer(fleet, 5, "a")))
    lost = next(iter(subset))
    after = set(picks(Balancer([each for each in fleet if each is not lost], 5, "a")))
    assert (len(subset), len(after), subset - after) == (5, 5, {lost})
    lost.breaker.cool(NOW)
    assert set(picks(Balancer(fleet, 5, "a"))) == after


def test_the_subsets_of_many_clients_cover_the_fleet():
    fleet = endpoints(20)
    assert {Balancer(fleet, 5, str(client)).pick(NOW) for client in range(300)} == set(fleet)


def test_only_the_keys_of_an_endpoint_that_leaves_move():
    fleet = endpoints(5)
    whole, less = Balancer(fleet, 12, "a"), Balancer(fleet[1:], 12, "another client")
    owners = {key: whole.pick_for(key, NOW) for key in range(1000)}
    assert min(Counter(owners.values()).values()) > 130
    moved = {key for key in owners if less.pick_for(key, NOW) is not owners[key]}
    assert moved == {key for key in owners if owners[key] is fleet[0]}


def test_a_hot_key_spills_over_at_a_quarter_above_the_mean():
    fleet = endpoints(4)
    balancer = Balancer(fleet, 12, "a")
    for _ in range(400):
        balancer.pick_for("hot", NOW).ewma.pending += 1
    assert max(each.ewma.pending for each in fleet) == 125


@pytest.mark.parametrize(("remaining", "reason"), [(0, "EXPIRED"), (0.7, "OVERLOADED")])
def test_expired_and_long_queued_calls_are_not_admitted(remaining, reason):
    admission = Admission("Test/Method")
    with pytest.raises(mesh.Error) as caught:
        admission.enter(remaining, 1)
    assert caught.value.reason == reason
    assert [admission.enter(0.8, 1), admission.enter(inf, inf)] == [1, 2]


def wave(admission, calls, seconds_each):
    """Offers calls at once to a handler that does one at a time. Gives how many got in."""
    entered = []
    for _ in range(calls):
        try:
            entered.append(admission.enter(1, 1))
        except mesh.ResourceExhausted:
            continue
    for among in entered:
        admission.leave(among, among * seconds_each, 1)
    return len(entered)


def test_the_limit_settles_at_what_is_done_in_time_and_recovers():
    admission = Admission("Test/Method")
    first, *later = [wave(admission, 300, 0.005) for _ in range(10)]
    assert first == 300
    assert all(40 <= admitted <= 80 for admitted in later), later
    assert [wave(admission, 300, 0.0001) for _ in range(10)][-1] == 300


def test_the_margin_grows_with_late_answers_and_fades():
    admission = Admission("Test/Method")
    admission.answered(0.04, 0)
    admitted = [wave_of_one(admission) for _ in range(100)]
    assert (admitted[0], admitted[-1]) == (False, True)


def wave_of_one(admission):
    try:
        return bool(admission.enter(0.05, 0.05))
    except mesh.DeadlineExceeded:
        return False


def test_an_impatient_caller_lowers_the_limit_only_for_its_like():
    admission = Admission("Test/Method")
    for _ in range(100):
        admission.enter(30, 30)
    admission.leave(admission.enter(0.6, 0.6), 0.3, 0.6)
    with pytest.raises(mesh.ResourceExhausted):
        admission.enter(0.6, 0.6)
    assert admission.enter(30, 30) == 101
