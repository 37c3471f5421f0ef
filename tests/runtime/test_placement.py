from collections import Counter

import pytest
from helpers import train_config
from hypothesis import given
from hypothesis import strategies as st

from uttt_zero import InputError
from uttt_zero.runtime.resources import cuda_cards, request
from uttt_zero.training.plan import Machine, choose_home, learner_places, make_plan, place_actors

CONFIG = train_config()


def cluster(*sizes):
    return [Machine(str(i), cpus, gpus, 2**36) for i, (cpus, gpus) in enumerate(sizes)]


def placed(nodes, device, workers=1, **selfplay):
    config, home = CONFIG.changed("selfplay", **selfplay), choose_home(nodes, device)
    learner = learner_places(config, nodes, home, device)[:workers]
    return place_actors(config, nodes, home, device, learner)


@pytest.mark.parametrize(
    ("workers", "actors"), [(1, {"1": 12, "2": 8}), (4, {"1": 8, "2": 8}), (14, {"2": 6})]
)
def test_every_core_plays_but_those_of_several_workers(workers, actors):
    placements = placed(cluster((0, 0), (12, 0), (8, 0)), "cpu", workers)
    assert Counter(placement.node for placement in placements) == actors


def test_each_gpu_gets_an_actor_and_a_node_with_none_plays_on_its_cores():
    placements = placed(cluster((18, 2), (16, 1), (2, 0)), "cuda")
    sizes = Counter(
        (placement.node, placement.plan.device, placement.plan.tree_threads)
        for placement in placements
    )
    assert sizes == {("0", "cuda", 8): 2, ("1", "cuda", 14): 1, ("2", "cpu", 1): 2}


def test_a_number_of_actors_is_spread_by_size_and_too_many_are_refused():
    nodes = cluster((4, 0), (2, 0))
    assert Counter(placement.node for placement in placed(nodes, "cpu", actors=3)) == {
        "0": 2,
        "1": 1,
    }
    with pytest.raises(InputError, match="room for 6"):
        make_plan(train_config("selfplay.actors=7"), nodes, "cpu")
    with pytest.raises(InputError, match="device=cuda"):
        make_plan(CONFIG, nodes, "cuda")


@given(
    st.lists(st.tuples(st.integers(1, 64), st.integers(0, 8)), min_size=1, max_size=4),
    st.sampled_from(["cpu", "cuda"]),
    st.none() | st.integers(1, 40),
    st.none() | st.integers(1, 8),
)
def test_any_node_has_room_for_its_actors_and_the_other_roles(sizes, device, actors, threads):
    nodes = cluster(*sizes)
    placements = placed(nodes, device, actors=actors, threads=threads)
    assert placements or choose_home(nodes, device) is None
    for node in nodes:
        asks = [request(placement, device) for placement in placements if placement.node == node.id]
        if shares := [ask["num_gpus"] for ask in asks if ask["num_gpus"]]:
            per_gpu = int(1 / shares[0])
            assert per_gpu == -(-len(shares) // node.gpus)
            assert per_gpu * shares[0] + 3 * request(None, device)["num_gpus"] <= 1
        asks += [request(None, device)] * 4
        assert sum(ask["num_cpus"] for ask in asks) <= node.cpus


@pytest.mark.parametrize(
    ("kind", "cards"), [("M1", 0), ("M4-Pro", 0), ("Apple-Silicon", 0), ("T4", 1), ("M60", 1)]
)
def test_a_clusters_apple_gpu_is_no_cuda_card(kind, cards):
    assert cuda_cards({"CPU": 8.0, "GPU": 1.0, f"accelerator_type:{kind}": 1.0}) == cards


def test_evaluators_on_cuda_fit_beside_a_learner_that_has_every_card():
    worker, evaluator = (request(None, "cuda", workers)["num_gpus"] for workers in (2, 1))
    assert worker + 2 * evaluator <= 1 < 2 * worker
    [player, *_] = placed(cluster((64, 1)), "cuda", actors=64)
    assert worker + player.gpu_share > 1
