"""Games against other players, and stored games that are searched again."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import SUPPORT, move_lists, play_games, shipped_net, train_config, untrained
from runs import BRIEF, assert_whole, go_on, metrics, saved_state, stored_games, train

from uttt_zero import InputError, Position, load_dataset, load_player, load_run
from uttt_zero.training.driver.league import PastChampions
from uttt_zero.training.driver.ledger import Ledger
from uttt_zero.training.plan import Plan
from uttt_zero.training.replay import Games, NumberedGames, Replay
from uttt_zero.training.selfplay import SelfPlay


def with_opponents(opponents, *words):
    return train_config(*words).changed("selfplay", opponents=opponents)


def each(games):
    return [games.part(i, i + 1) for i in range(games.size)]


def their_plies(game):
    return [
        ply for ply in range(game.opening_lengths[0], game.lengths[0]) if not game.is_target[ply]
    ]


def test_an_opponent_gets_its_share_of_the_games_and_only_the_champions_side_is_learned():
    config = with_opponents({"minimax@2": 0.25}, "search.simulations=4", "dead_draws=false")
    games, minimax = play_games(config, 80, plan=Plan("cpu", games=4)), load_player("minimax@2")
    league = [game for game in each(games) if their_plies(game)]
    assert len(league) / games.size == pytest.approx(0.25, abs=0.02)
    assert {their_plies(game)[0] % 2 for game in league} == {0, 1}
    for game in league:
        plies, moves = their_plies(game), game.moves.tolist()
        assert plies[0] - game.opening_lengths[0] < 2
        assert plies == list(range(plies[0], len(moves), 2))
        minimax.new_game()
        assert minimax.move(Position().play(*moves[: plies[0]])) == moves[plies[0]]
        for ply in plies:
            ending = (0, 255, 0) if game.results[0] == 3 else (255, 0, 0)
            assert tuple(game.wdls[ply]) == (
                tuple(game.wdls[ply + 1, ::-1]) if moves[ply + 1 :] else ending
            )


def test_the_past_opponent_is_the_net_that_it_was_last_given():
    def score(champion, past):
        selfplay = SelfPlay(with_opponents({"past": 1}), Plan("cpu", games=16), 0, past)
        selfplay.play(0, champion)
        calls = [selfplay.play(0).figures.get("league/past", []) for _ in range(60)]
        return np.mean(np.concatenate(calls))

    def simulations(opponents):
        selfplay = SelfPlay(with_opponents(opponents), Plan("cpu", games=4), 0, untrained())
        return [selfplay.play(0).simulations for _ in range(2)][1]

    assert simulations({"past": 1}) == 2 * simulations({})  # both sides have searched
    strong = shipped_net("net-small")
    weak = replace(strong, weights={name: 0 * weight for name, weight in strong.weights.items()})
    assert score(strong, weak) > 0.8
    assert score(weak, strong) < 0.2


@pytest.mark.slow
def test_an_engine_plays_from_each_opening(tmp_path):
    spec = f"engine:{sys.executable} -I -S {SUPPORT / 'toy_engine.py'} first {tmp_path}"
    games = play_games(with_opponents({spec: 1}, "search.simulations=2"), 4)
    assert games.opening_lengths.max() > 2
    for game in each(games):
        moves = game.moves.tolist()
        assert all(
            moves[ply] == Position().play(*moves[:ply]).legal_moves[0] for ply in their_plies(game)
        )


@pytest.mark.parametrize("plan", [Plan("cpu", games=16), Plan("cpu", 8, tree_threads=2, cohorts=2)])
def test_reanalysis_gives_the_targets_that_the_present_champion_would_have_found(plan):
    config = train_config(
        "search.gumbel_noise=0", "selfplay.record=[visits]", "search.simulations=8"
    )
    champion = replace(untrained(seed=1), origin={"step": 7})
    games = play_games(config, 6, champion=champion)
    stored = [NumberedGames(5, games.part(0, 1)), NumberedGames(0, games.part(1, 99))]

    def again(net):
        new = SelfPlay(config, plan, 0, net).play(0, stored=stored).reanalysed
        assert [(first, own.size) for first, own in new] == [(5, 1), (0, games.size - 1)]
        return Games.join([own for _, own in new])

    np.testing.assert_equal(again(champion), games)
    other = again(untrained())
    assert (move_lists(other), set(other.steps)) == (move_lists(games), {0})
    for name in ("policies", "wdls", "visits", "surprises"):
        assert not np.array_equal(getattr(other, name), getattr(games, name))


def test_new_targets_replace_those_of_their_own_rows_in_a_buffer_that_has_wrapped():
    config = train_config("replay.reanalyse=0.5", "replay.capacity=1000", "replay.hold_out_every=5")
    games, replay = play_games(config, 100), Replay(config.replay, "standard", 0)
    for first in range(0, 90, 3):
        replay.add(games.part(first, first + 3), first)
    drawn = replay.draw_games(300, window=1000)
    assert 300 <= sum(own.targets for _, own in drawn) < 500
    replay.add(games.part(90, 100), 90)  # which drops some of them
    replay.replace([NumberedGames(n, own._replace(steps=own.steps + 9)) for n, own in drawn])
    marked = np.isin(
        np.arange(games.size), [n + i for n, _ in drawn if n in replay._pieces for i in range(3)]
    )
    (expected := Replay(config.replay, "standard", 0)).add(
        games._replace(steps=9 * marked).first(100)
    )
    for ring in ("_train", "_held_out"):
        found, wanted = (getattr(one, ring)._rows for one in (replay, expected))
        assert found["step"].any() or ring == "_held_out"
        np.testing.assert_equal(found, wanted)


ALL = [
    *BRIEF, "selfplay.opponents={past:0.3,uct@5:0.1}", "selfplay.record=[move_values,visits]",
    "replay.reanalyse=0.3", "learner.ema=0.9", "learner.batch_size=64", "run.report_seconds=1e-9",
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["inline", pytest.param("ray", marks=pytest.mark.soak)])
def test_a_run_with_all_of_them_resumes_and_branches(tmp_path, monkeypatch, runtime):
    unit = 10 if runtime == "inline" else 150  # games: one call of a Ray actor plays hundreds
    met, present = set(), PastChampions.present
    monkeypatch.setattr(
        PastChampions, "present", lambda one: met.add((net := present(one)).step) or net
    )
    replaced, real, calls, add = [], Replay.replace, [], Ledger.add_games
    monkeypatch.setattr(Ledger, "add_games", lambda one, new: calls.append(new) or add(one, new))
    if runtime == "inline":
        monkeypatch.setattr(
            Replay, "replace", lambda one, new: replaced.extend(new) or real(one, new)
        )
    train(
        run := tmp_path / "a",
        *ALL,
        "gate.enabled=false",
        f"runtime={runtime}",
        f"budget.games={15 * unit}",
    )
    before = saved_state(run).learner
    assert any((before.live[name] != weight).any() for name, weight in before.net.weights.items())
    summary = go_on(run, f"budget.games={25 * unit}")
    assert_whole(run)
    assert not any(summary["restarts"].values())
    branch = train(tmp_path / "b", f"fork={run}", f"runtime={runtime}", f"budget.games={4 * unit}")
    assert branch["games"] == 29 * unit
    for folder in (run, tmp_path / "b"):
        assert {"league/past", "league/uct_at_5"} <= {
            key for line in metrics(folder, "progress") for key in line
        }
    sample, games = load_dataset(run)[0], stored_games(run)
    assert sample["visits"].sum() == 5
    assert sample["move"] == games.moves[games.is_target][0]
    again = sum(own.targets for new in calls for _, own in new.reanalysed)
    share = again / (again + sum(new.targets for new in calls))
    # Under Ray, reanalysis trails by the calls in flight, which are most of so short a start.
    # Inline, each of the three starts may end up to a piece of 16 games ahead.
    assert share == pytest.approx(0.3, abs=0.03) if runtime == "inline" else 0 < share < 0.32
    assert len(met) > 2
    if runtime == "inline":
        assert sum(own.targets for _, own in replaced) == again


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("selfplay.opponents={past:0.7,random:0.4}", "add up to 1.1"),
        ("selfplay.opponents={pats:0.1}", "takes past or players: player 'pats': not one of"),
        ("selfplay.record=[values]", "move_values"),
        ("replay.reanalyse=0.1 offline.run=a", "needs self-play"),
    ],
)
def test_a_wrong_setting_is_refused_before_anything_starts(tmp_path, words, cause):
    with pytest.raises(InputError, match=cause):
        train(tmp_path / "a", "budget.games=9", *words.split())
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize(
    ("word", "league"),
    [
        ("={}", {}),
        ("=null", {}),
        ("={random:0.3}", {"random": 0.3}),
        (".random=0.3", {"past": 0.2, "random": 0.3}),
    ],
)
@pytest.mark.usefixtures("world")
def test_a_resume_replaces_the_league_or_changes_one_share(tmp_path, word, league):
    train(tmp_path, *BRIEF, "budget.games=4", "selfplay.opponents={past:0.2}")
    go_on(tmp_path, "budget.games=8", f"selfplay.opponents{word}")
    go_on(tmp_path, "budget.games=12")
    assert load_run(tmp_path).config["selfplay"]["opponents"] == league


@pytest.mark.parametrize("spec", ["engine:touch ran", " net@4:select._target_ = ran.Rule"])
@pytest.mark.slow
def test_a_folder_never_names_an_opponent_that_runs_code(tmp_path, monkeypatch, spec):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ran.py").write_text("open('ran', 'w')")
    train("a", *BRIEF, "budget.games=1")
    (config := tmp_path / "a/config.yaml").write_text(
        config.read_text().replace("opponents: {}", f"opponents: {{{spec!r}: 1}}")
    )
    with pytest.raises(InputError, match="runs code that this command does not name"):
        go_on("a", "budget.games=9")
    assert not (tmp_path / "ran").exists()
