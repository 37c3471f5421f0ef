import pytest
from helpers import train_config

from uttt_zero import InputError
from uttt_zero.training.plan import Machine, make_plan


@pytest.mark.parametrize(
    ("cpus", "gpus", "actors", "tree_threads", "workers"),
    [(1, 0, 1, 1, 1), (2, 0, 2, 1, 1), (12, 0, 10, 1, 2), (16, 1, 1, 14, 1), (34, 4, 4, 8, 1)],
)
def test_the_plan_fits_the_hardware(cpus, gpus, actors, tree_threads, workers):
    config = train_config("learner.batch_size=2048")
    plan = make_plan(config, [Machine("a", cpus, gpus, 2**36)], "cuda" if gpus else "cpu")
    assert (plan.actors, plan.tree_threads) == (actors, tree_threads)
    assert plan.learner_workers == workers


def test_each_worker_on_cuda_needs_a_card_and_self_play_takes_the_rest():
    config = train_config("learner.workers=2")
    assert make_plan(config, [Machine("a", 16, 4, 2**36)], "cuda").actors == 2
    with pytest.raises(
        InputError, match=r"learner.workers=2, but there is room for 1, each on a card"
    ):
        make_plan(config, [Machine("a", 16, 1, 2**36)], "cuda")


def test_many_cores_get_only_the_actors_that_memory_has_room_for():
    hardware = [Machine("a", 64, 0, 4 * 10**9)], "cpu"
    assert make_plan(train_config(), *hardware).actors == 5
    with pytest.raises(InputError, match=r"4.0 GB of memory.* 14.9 GB for .*selfplay.actors=40"):
        make_plan(train_config("selfplay.actors=40"), *hardware)


def test_the_cache_of_each_game_counts():
    config = train_config("runtime=inline", "selfplay.games=65536", "search.simulations=1")
    assert make_plan(config, [Machine("a", 2, 0, 29 * 10**8)], "cpu").games == 65536
    with pytest.raises(InputError, match=r"2.2 GB for selfplay.games=65536"):
        make_plan(config, [Machine("a", 2, 0, 27 * 10**8)], "cpu")


def test_one_process_fits_where_rays_do_not():
    hardware = [Machine("a", 2, 0, 10**9)], "cpu"
    assert make_plan(train_config("runtime=inline"), *hardware).actors == 1
    with pytest.raises(InputError, match="for the processes of runtime=ray"):
        make_plan(train_config(), *hardware)
