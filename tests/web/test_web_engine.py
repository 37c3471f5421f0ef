"""The page's rules, notation, net and search, held to Python's in a real Chromium."""

import base64
import json
import random
from collections import Counter
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import plain_referee
import pytest
import records
from browser import serving
from helpers import RULES, SUPPORT, endgames, random_game, solve, wins_at_once
from scipy.stats import chisquare

from uttt_zero import Position, analyze, load_net
from uttt_zero.base.arrays import Prediction
from uttt_zero.base.files import shipped_nets
from uttt_zero.base.settings import RULE_SETS
from uttt_zero.export.wasm_file import WasmNet
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.notation import MOVE_AT, move_name
from uttt_zero.game.position import positions_to, states_of
from uttt_zero.game.rules import legal_masks
from uttt_zero.inference.backend import DirectChannel
from uttt_zero.inference.parity import check_parity, torch_prediction
from uttt_zero.players import spec
from uttt_zero.players.spec import levels
from uttt_zero.players.thinker import Thinker
from uttt_zero.search.play_settings import PLAYING, Budget
from uttt_zero.search.tree import LOSS, NODE, UNPROVEN, WIN

pytestmark = pytest.mark.slow

COMPASS = ["NW", "N", "NE", "W", "C", "E", "SW", "S", "SE"]


@pytest.fixture(scope="module")
def ask(browser, address):
    return probe(browser, address)


@pytest.fixture(scope="module")
def kernel(site):
    return WasmNet((site / "net.bin").read_bytes())


@pytest.fixture
def rounded(kernel, monkeypatch):
    """The name of a Python player that has the page's own net, so that only the searches differ."""
    backend = backend_of(kernel.predict)
    opened = spec.open_net(shipped_nets()["net"], "cpu")
    monkeypatch.setattr(spec, "open_net", lambda *_: opened._replace(backend=backend))
    return "net-standard"


def backend_of(predict):
    return SimpleNamespace(channel=lambda capacity: DirectChannel(predict), full_batch=32)


def probe(browser, address):
    """`ask(name, questions)`: the answers of a function in web_probe.js."""
    page = browser.new_page()
    page.goto(f"{address}site.json")
    page.evaluate((SUPPORT / "web_probe.js").read_text())
    script = """async ([name, questions]) => {
        const answers = [];
        for (const question of JSON.parse(questions)) answers.push(await probe[name](question));
        return JSON.stringify(answers);
    }"""
    return lambda name, questions: json.loads(page.evaluate(script, [name, json.dumps(questions)]))


def names(position):
    return " ".join(map(move_name, position.moves))


@pytest.mark.parametrize("rules", RULE_SETS)
def test_the_rules_and_the_encoding_agree_at_every_ply(ask, rules):
    games = [positions_to(Position(rules).play(*moves)) for moves in plain_referee.games(rules, 18)]
    described = ask("describe", [[names(game[-1]), rules] for game in games])
    assert sum(map(len, games)) > 900
    assert {game[-1].result for game in games} == {"X", "O", "draw"}
    for game, answers in zip(games, described, strict=True):
        for position, (digits, legal, code, is_dead) in zip(game, answers, strict=True):
            assert (digits, legal) == (position.digits, list(position.legal_moves))
            assert (code, is_dead) == (position.encode().tolist(), [position.is_dead_draw] * 2)


def spellings(position):
    moves, digits = position.moves, position.digits
    actions = "".join(f"{'xo'[i % 2]}{move}" for i, move in enumerate(moves))
    boards = ["@" if b == position.forced_board else ".XO#"[int(digits[81 + b])] for b in range(9)]
    cells = "/".join("".join(".XO"[int(d)] for d in digits[i : i + 9]) for i in range(0, 81, 9))
    for text in (
        f' "{names(position).upper()}"\n',
        ", ".join(f"{i + 1}. {move_name(move)}" for i, move in enumerate(moves)),
        " ".join(f"{COMPASS[move // 9]}/{COMPASS[move % 9]}" for move in moves),
        " ".join("abcdefghi"[move // 9] + "abcdefghi"[move % 9] for move in moves),
        actions,
        f"https://uttt.ai/init?actions={actions}",
        f"uttt.ai/init?state={digits}#top",
        digits,
        f"{position.side};{''.join(boards)};{cells}",
    ):
        yield text, "auto"
    yield str(list(moves)), "index"
    yield " ".join(f"{move // 9 + 1}{move % 9 + 1}" for move in moves), "board-cell"
    yield ", ".join("{} {}".format(*np.argwhere(move == MOVE_AT)[0]) for move in moves), "row-col"


@pytest.mark.parametrize("rules", [*RULES, "open+shared"])
def test_both_read_and_refuse_the_same_texts(ask, rules):
    rng, texts = random.Random(0), []
    for seed in range(20):
        game = random_game(seed, rules)
        for position in (rng.choice(game[1:8]), game[-1] if seed % 2 else rng.choice(game[8:])):
            for text, notation in spellings(position):
                texts.append([text, rules, notation])
                for _ in range(8 if text == position.digits else 1):
                    at = rng.randrange(len(text))
                    typo = rng.choice(["", *"0112239", *("xo. ;/<" * (text != position.digits))])
                    texts.append([text[:at] + typo + text[at + 1 :], rules, notation])

    assert 400 < assert_read_alike(ask, texts) < len(texts) - 480


def assert_read_alike(ask, questions):
    """Returns how many were refused."""
    expected = [records.pasted(*question) for question in questions]
    for question, answer, ours in zip(questions, ask("parse", questions), expected, strict=True):
        assert answer[:2] == ours[:2], question
    return sum(digits is None for digits, *_ in expected)


def test_the_page_reads_the_records_that_python_does(ask):
    answers = ask("parse", list(map(records.question, records.CASES)))
    for case, answer in zip(records.CASES, answers, strict=True):
        records.check_pasted(case, answer)


def test_the_page_reads_damaged_records_as_python_does(ask):
    questions = [*records.damaged(3000), *records.with_a_stray_word()]
    assert 1000 < assert_read_alike(ask, questions) < len(questions) - 200


def test_the_page_reads_what_the_terminal_prints(ask):
    positions = [position for seed in range(3) for position in random_game(seed)[::-7]]
    texts = [text for position in positions for text in records.printed(position).values()]
    assert assert_read_alike(ask, [[text, "standard", "auto"] for text in texts]) == 0


def predictions(ask, positions):
    digits = [position.digits for position in positions]
    starts = [0, 1, 8, *range(40, len(digits), 32), len(digits)]
    answers = ask("predict", [digits[start:end] for start, end in pairwise(starts)])
    logits, wdl = (np.concatenate(part) for part in zip(*answers, strict=True))
    return Prediction(logits.reshape(-1, 81), wdl.reshape(-1, 3))


def test_the_kernel_gives_what_the_export_checked_in_any_batch(ask, kernel):
    positions = [position for seed in range(40) for position in random_game(seed)[:-1]]
    states = states_of(*positions)
    ours, checked = predictions(ask, positions), kernel.predict(encode_all(states))
    assert len(positions) > 2000
    assert np.array_equal(ours[0][legal_masks(states)], checked[0][legal_masks(states)])
    np.testing.assert_allclose(ours[1], checked[1], atol=1e-6)
    check_parity("it", lambda _: ours, partial(torch_prediction, load_net()), states, 2.4e-3)


def test_another_model_runs_on_onnx_runtime_as_in_torch(browser, onnx_site):
    positions = random_game(0)[:-1]
    with serving(onnx_site) as address:
        ours = predictions(probe(browser, address), positions)
    net = partial(torch_prediction, load_net(onnx_site.parent / "net"))
    check_parity("it", lambda _: ours, net, states_of(*positions))


def made_up_net(codes):
    """The net of `trees` in web_probe.js, which rounds nowhere."""
    sums = codes.astype(int) @ np.arange(1, 11)
    wdl = [sums % 31 / 64, 0.25 + 0 * sums, 0.75 - sums % 31 / 64]
    return Prediction(np.float32(np.outer(sums, np.arange(7, 88)) % 101 / 16), np.float32(wdl).T)


@pytest.mark.parametrize("rules", RULES)
def test_both_hosts_grow_the_same_tree_from_the_same_answers(ask, rules):
    starts = [(random_game(0, rules)[3], 1500, 3), (random_game(1, rules)[9], 40, 81)]
    starts += [(position, 1500, 2) for position in endgames(rules, 8, 26)]
    answers = ask("trees", [[position.digits, rules, *rest] for position, *rest in starts])
    solver_nodes = 0
    for (position, simulations, _), trees in zip(starts, answers, strict=True):
        thinker = Thinker(backend_of(made_up_net), Budget(simulations), True, PLAYING["standard"])
        for tree in trees:
            thinker.think([position], studies=True)
            [control], its = thinker.engines.controls, np.frombuffer(base64.b64decode(tree), NODE)
            thinker.root()["prior"] = its["prior"][0]  # a new root's is never written
            assert np.array_equal(thinker.engines.nodes[0, : control["free"]], its)
            position = position.play(control["move"])
        solver_nodes += thinker.engines.controls["solver"]["nodes"].sum()
    assert sum(map(len, answers)) > 40
    assert solver_nodes > 20_000


def test_an_analysis_is_pythons(ask, rounded):
    positions = [position for seed in range(4) for position in random_game(seed)[2:-1:7]]
    answers = ask("analyse", [[position.digits, "standard", 384] for position in positions])
    same = 0
    for position, answer in zip(positions, answers, strict=True):
        ours = analyze(position, f"{rounded}@384")
        assert ["draw", "win", None, "loss"][answer["proof"]] == ours.proven
        visits = [(line["moves"][0], line["visits"]) for line in answer["lines"]]
        if visits == [(move.move, move.visits) for move in ours.moves]:
            same += 1
            assert answer["chances"] == pytest.approx(ours.x_draw_o, abs=1e-4)
            assert answer["lines"][0]["prior"] == pytest.approx(ours.moves[0].prior, abs=1e-5)
            assert tuple(answer["lines"][0]["moves"]) == ours.pv
    assert same >= 0.9 * len(positions)  # the hosts' softmax of the value may round otherwise


@pytest.mark.filterwarnings("ignore:.*learned rules")
@pytest.mark.parametrize("rules", RULES)
def test_endgames_are_solved(ask, rules):
    positions = [position for position in endgames(rules) if not position.is_dead_draw]
    answers = ask("analyse", [[position.digits, rules, 2000] for position in positions])
    assert {solve(position) for position in positions} == {-1, 0, 1}
    for position, answer in zip(positions, answers, strict=True):
        best = answer["lines"][0]
        assert answer["proof"] == solve(position) == -solve(position.play(best["moves"][0]))
        if answer["proof"]:
            assert best["distance"] == analyze(position, "net@2000").distance


def test_in_a_solved_position_a_move_has_a_proof_or_no_score(ask):
    positions = [position for seed in range(30) for position in random_game(seed)[-16:-1:3]]
    answers = ask("analyse", [[position.digits, "standard", 1000] for position in positions])
    shallow = Counter()
    for position, answer in zip(positions, answers, strict=True):
        if answer["proof"] != UNPROVEN:
            lines = answer["lines"]
            assert all((line["proof"] == UNPROVEN) == (line["chances"] is None) for line in lines)
            ranks = [{WIN: line["distance"], LOSS: 200}.get(line["proof"], 100) for line in lines]
            assert ranks == sorted(ranks)
            shallow["page"] += sum(line["visits"] > 0 and not line["chances"] for line in lines)
        if (ours := analyze(position, "net@1000")).proven:
            assert all((move.proven is None) == (move.wdl is None) for move in ours.moves)
            shallow["python"] += sum(move.visits > 0 and not move.wdl for move in ours.moves)
    assert min(shallow["page"], shallow["python"]) > 0


def test_a_move_after_pondering_starts_from_that_tree(browser, address):
    page = browser.new_page()
    page.goto(f"{address}site.json")
    simulations = page.evaluate("""async () => {
        const { Engine } = await import("./engine/client.js");
        const { State } = await import("./game/rules.js");
        const site = await (await import("./engine/site.js")).loadSite();
        const engine = await new Promise((done) => {
            const engine = new Engine(site, ({ kind }) => kind === "ready" && done(engine));
        });
        engine.ponder(new State().after(40));
        await new Promise((done) => setTimeout(done, 500));
        const state = new State().after(40).after(36);
        return new Promise((done) => engine.analyse(state, { simulations: 1 }, done));
    }""")["simulations"]
    assert simulations > 10


def test_random_plays_without_the_worker(browser, address):
    page = browser.new_page()
    page.route("**/worker.js", lambda route: route.abort())
    page.goto(f"{address}site.json")
    move = page.evaluate("""async () => {
        const { Engine } = await import("./engine/client.js");
        const { State } = await import("./game/rules.js");
        await (await import("./engine/site.js")).loadCore();
        const engine = await new Promise((done) => {
            const engine = new Engine({}, ({ kind }) => kind === "failed" && done(engine));
        });
        return new Promise((done) => engine.move(new State().after(40), { kind: "random" }, done));
    }""")
    assert move in Position().play(40).legal_moves


@pytest.mark.parametrize("level", ["very-strong", "expert"])
def test_the_top_levels_never_miss_a_win_within_two_turns(ask, level):
    def wins_soon(position, move):
        after = position.play(move)
        return all(wins_at_once(after.play(reply)) for reply in after.legal_moves) and (
            after.result != "draw"
        )

    late = [position for seed in range(60) for position in random_game(seed)[-6:-1]]
    won = [p for p in late if (analyze(p, "net@1").distance or 9) in (1, 3)][:40]
    assert sum(not wins_at_once(position) for position in won) > 5
    moves = ask("move", [[position.digits, level] for position in won])
    assert all(map(wins_soon, won, moves))


@pytest.mark.parametrize("level", ["random", "easy", "medium"])
def test_the_weak_levels_draw_their_moves_as_python_defines(ask, rounded, level):
    position = Position().play("e5", "d6", "a9", "b8")
    priors = {move.move: move.prior for move in analyze(position, f"{rounded}@0").moves}
    weights = np.array([*priors.values()]) ** (
        level != "random" and 1 / levels()[level].temperature
    )
    counts = Counter(ask("move", [[position.digits, level]] * 1500))
    is_likely = 1500 * weights / weights.sum() >= 5  # as the chi-squared test needs
    observed, weights = np.array([counts[move] for move in priors])[is_likely], weights[is_likely]
    assert observed.sum() > 1450
    assert chisquare(observed, observed.sum() * weights / weights.sum()).pvalue > 1e-6
