"""A user's net trains as torch would, or runs on torch after one line, or is refused by name."""

import random
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import cli, play_games, train_config
from nets import positions
from runs import BRIEF, INLINE, status, train
from torch import nn

from uttt_zero import InputError, Net, RunError, export_net, layers, load_net, save_net
from uttt_zero.base.own.code import admitted
from uttt_zero.compiler.front import rules, scalars
from uttt_zero.compiler.graph import UnsupportedError
from uttt_zero.game.random_play import whole_games
from uttt_zero.inference.compiling import checked_trace
from uttt_zero.inference.loading import create_backend, open_net, predictor_of
from uttt_zero.inference.net_checks import check_net
from uttt_zero.inference.parity import check_parity, torch_prediction
from uttt_zero.inference.processors import processor_of
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.driver.compiled_run import compile_for_run
from uttt_zero.training.learner import Learner, LearnerState
from uttt_zero.training.replay import Replay

pytestmark = pytest.mark.slow
WIDTH = 8


class Base(Net):
    def __init__(self):
        super().__init__()
        self.first, self.layer = nn.Linear(21, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.policy, self.value = nn.Linear(WIDTH, 9), nn.Linear(WIDTH, 3)
        self.prepare()

    def prepare(self): ...

    def middle(self, x, position):
        return self.layer(x).relu()

    def forward(self, position):
        x = self.middle(self.first(layers.board_inputs(position[:, :9]).float()), position)
        return self.policy(x).flatten(1), self.value(x.mean(1))

    def hidden_weights(self):
        return [self.layer.weight]


class Lambda(Base):
    def prepare(self):
        self.middle = lambda x, _: x + self.layer(x).relu()


class Frozen(Base):
    def prepare(self):
        self.layer.requires_grad_(False)


class Detached(Base):
    def middle(self, x, position):
        return x + self.layer(x).detach()


class UnreadHead(Base):
    def forward(self, position):
        x = self.first(layers.board_inputs(position[:, :9]).float())
        return self.policy(x).flatten(1), self.value(x.mean(1)), {"unread": self.layer(x)}


class ListedThrice(Base):
    def hidden_weights(self):
        return [self.layer.weight] * 3


class Masked(Base):
    def forward(self, position):
        (policy, wdl), marks = super().forward(position), layers.board_inputs(position[:, :9])
        return policy.masked_fill((marks[..., :9] | marks[..., 9:18]).flatten(1), -torch.inf), wdl


class Caching(Base):
    """Its attributes change, but none carries anything from one call to the next."""

    mask = None

    def middle(self, x, position):
        self.mask, self.seen = torch.eye(WIDTH) if self.mask is None else self.mask, x.detach()
        return self.layer(x @ self.mask)


def untrained(kind):
    admitted[target := f"{__name__}.{kind.__name__}"] = kind
    return Checkpoint.untrained({"_target_": target}, "standard", 0)


@pytest.fixture(scope="module")
def batches():
    (replay := Replay(train_config().replay, "standard", 0)).add(play_games(train_config(), 4))
    return replay.sample(8 * 64, 0, window=9999)


def trained(start, batches, backend):
    config = train_config(
        "learner.batch_size=64", "learner.learning_rate=0.05", f"backend={backend}"
    )
    net, trace = compile_for_run(config, start)
    exact = processor_of("cpu")._replace(learning_type=torch.float32)
    learner = Learner(config.learner, "cpu", LearnerState(net), trace=trace, processor=exact)
    return learner.train(batches, 0, with_state=True).state.net


@pytest.mark.parametrize("kind", [Lambda, Frozen, Detached, UnreadHead, Masked, Caching])
def test_it_trains_as_on_torch_and_its_checkpoint_plays_those_weights(kind, batches):
    check_net(start := untrained(kind))
    ours, torchs = (trained(start, batches, backend) for backend in ("compiled", "torch"))
    for name, first in start.weights.items():
        change = np.linalg.norm(torchs.weights[name] - first)
        assert np.linalg.norm(ours.weights[name] - torchs.weights[name]) <= 0.03 * change
        assert (change == 0) == (
            name.startswith("layer.") and kind in (Frozen, Detached, UnreadHead)
        )
    on_torch = create_backend(start, "cpu", "torch")
    on_torch.load(ours)
    for player in (predictor_of(ours), on_torch.channel(999)):
        reference = lambda codes: torch_prediction(ours.build(), codes)  # noqa: E731
        check_parity(kind.__name__, player, reference, whole_games().states)


def test_a_matrix_that_is_listed_three_times_is_updated_once(batches):
    once, thrice = (trained(untrained(kind), batches, "auto") for kind in (Base, ListedThrice))
    np.testing.assert_equal(once.weights, thrice.weights)


def test_a_net_that_masks_with_infinity_is_exported_with_valid_examples(tmp_path):
    save_net(Masked(), tmp_path / "net")
    report = export_net(tmp_path / "net", out=tmp_path / "net.mjs")
    assert report["reference"] == "torch"
    assert "Infinity" not in Path(report["examples"]).read_text()


class RandomFeatures(Base):
    def prepare(self):
        self.register_buffer("mix", torch.randn(WIDTH, WIDTH), persistent=False)
        nn.init.zeros_(self.layer.weight)  # which hides it at first

    def middle(self, x, position):
        return x + self.layer(x @ self.mix)


class PlainList(Base):
    def prepare(self):
        self.blocks = [nn.Linear(WIDTH, WIDTH)]

    def middle(self, x, position):
        return self.blocks[0](x)


class ShortTable(Base):
    def prepare(self):
        self.closed = nn.Embedding(8, WIDTH)

    def middle(self, x, position):
        return x + self.closed((position[:, :9] >= 3**9).sum(1))[:, None]


class NanOnceDrawn(Base):
    def middle(self, x, position):
        return x / (position[:, :9, None] != 3**9 + 2)


class WarmUp(Base):
    calls = 0

    def middle(self, x, position):
        self.calls += self.training
        return x + (self.calls > 2000) * self.layer(x)


class ClassCounter(Base):
    calls = 0

    def middle(self, x, position):
        ClassCounter.calls += 1
        return x


class WrongShortcut(Base):
    def for_inference(self):
        return Base()


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (RandomFeatures, "its state_dict lacks self.mix"),
        (PlainList, r"its state_dict lacks self.blocks\[0\].weight"),
        (ShortTable, r"IndexError(.|\n)*in middle\n +return x \+ self.closed"),
        (NanOnceDrawn, "a logit that is not finite"),
        (WarmUp, "changes self.calls in forward"),
        (ClassCounter, "changes ClassCounter.calls in forward"),
        (WrongShortcut, "other outputs after for_inference"),
    ],
)
def test_train_and_save_net_refuse_it_by_name(tmp_path, kind, cause):
    with pytest.raises(InputError, match=cause):
        train(tmp_path / "run", "budget.games=9", f"model._target_={__name__}.{kind.__name__}")
    with pytest.raises(InputError, match=cause):
        save_net(kind(), tmp_path / "net")
    assert not list(tmp_path.iterdir())


MIXING = """
import torch, uttt_zero
MIX = {}
class Mixing(uttt_zero.Net):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(10, 84)
    def forward(self, position):
        return self.layer((position % 3).float() @ MIX).split([81, 3], 1)
"""


def test_a_tensor_of_the_module_is_refused_only_if_each_import_draws_it_anew(project):
    for name, tensor in (("drawn", "torch.randn(10, 10)"), ("fixed", "torch.eye(10)")):
        Path(f"{name}.py").write_text(MIXING.format(tensor))
    words = [*INLINE, *BRIEF, "budget.games=4", "run.dir=run"]
    assert "state_dict lacks MIX" in cli(*words, "model._target_=drawn.Mixing").stderr
    assert cli(*words, "model._target_=fixed.Mixing").returncode == 0
    sys.modules["fixed"].MIX[0, 0] = 1  # the import of the check has not replaced the module
    assert type(load_net("run")) is sys.modules["fixed"].Mixing


def test_a_resume_notices_a_change_that_no_file_shows(tmp_path, monkeypatch, recwarn):
    words = [*BRIEF, f"model._target_={__name__}.Base"]
    for games in (4, 8):
        train(tmp_path, *words, f"budget.games={games}")
    assert not [one for one in recwarn if "other outputs" in str(one.message)]
    monkeypatch.setattr(Base, "middle", lambda self, x, _: -self.layer(x))  # as a notebook can
    with pytest.warns(UserWarning, match="now gives other outputs than it did in"):
        train(tmp_path, *words, "budget.games=12")


class EnclosedWeight(Base):
    def prepare(self):
        weight = self.layer.weight
        self.middle = lambda x, _: x @ weight


class CountingBuffer(Base):
    def prepare(self):
        self.register_buffer("calls", torch.tensor(0))

    def middle(self, x, position):
        if self.training:
            self.calls += 1
        return x + (self.calls > 2000) * self.layer(x)


class SeldomSkipping(Base):
    def middle(self, x, position):
        return x if self.training and random.random() < 0.001 else self.layer(x)


def running_sum(x):
    return x.cumsum(1)


class Scanning(Base):
    def middle(self, x, position):
        return running_sum(x)


@pytest.mark.parametrize(
    ("kind", "line"),
    [
        (EnclosedWeight, "layer.weight without going through its module .* plays and learns"),
        (CountingBuffer, "calls, an integer that training changes .* plays and learns"),
        (SeldomSkipping, "random numbers from Python or NumPy. It learns on torch"),
        (Scanning, rf"cumsum \(at test_odd_nets.py:{running_sum.__code__.co_firstlineno + 1}\)"),
    ],
)
def test_it_runs_on_torch_after_a_line_that_says_why(kind, line):
    check_net(start := untrained(kind))
    with pytest.warns(UserWarning, match=line):
        assert compile_for_run(train_config(), start)[1] is None


class Clamping(Base):
    """Knows no pattern past the closed boards', so a board that is won and open looks drawn."""

    def forward(self, position):
        return super().forward(position.clamp(max=19685))


class Unseeing(Base):
    def forward(self, position):
        return super().forward(position * 0)


def test_a_net_that_misreads_won_and_open_boards_is_refused_under_those_rules():
    for kind, rule_set in ((Base, "open"), (Unseeing, "open"), (Clamping, "shared")):
        check_net(replace(untrained(kind), rules=rule_set))
    with pytest.raises(InputError, match="Clamping cannot tell who has won a board that is still"):
        check_net(replace(untrained(Clamping), rules="open+codingame"))


class Wide(Net):
    def __init__(self, width):
        super().__init__()
        self.first, self.last = nn.Linear(10, width), nn.Linear(width, 84)
        self.layer = nn.Linear(width, width)

    def forward(self, position):
        return self.last(self.layer(self.first((position % 3).float()))).split([81, 3], 1)


@pytest.mark.parametrize(
    ("width", "backend", "learns", "plays"),
    [
        (64, "auto", "compiled", "compiled"),
        (300, "auto", "torch", "compiled"),
        (300, "compiled", "compiled", "compiled"),
        (1100, "auto", "torch", "torch"),
    ],
)
def test_wide_layers_run_on_torch_unless_the_compiler_is_asked_for(
    tmp_path, width, backend, learns, plays
):
    start = Checkpoint.untrained({"_target_": f"{__name__}.Wide", "width": width}, "standard", 0)
    net, trace = compile_for_run(train_config(f"backend={backend}"), start)
    assert ("compiled" if trace else "torch") == learns
    assert create_backend(net, "cpu", backend).name == plays
    assert create_backend(net, "cpu", "compiled").name == "compiled"
    replace(net, model={"_target_": "gone.Wide"}).save(tmp_path / "net")
    assert open_net(tmp_path / "net", "cpu").backend.name == "compiled"


def test_a_net_past_a_limit_is_not_traced_a_second_time(monkeypatch):
    monkeypatch.setattr(scalars, "MOST_VALUES", 500)
    monkeypatch.setattr(torch.export, "default_decompositions", None)
    with pytest.raises(UnsupportedError, match="over 500 activations"):
        checked_trace(untrained(Base), is_training=False)


class Choosing(Base):
    def middle(self, x, position):
        return x + self.layer(x).argmax(2, True)


def test_a_choice_that_jumps_by_rounding_is_no_fault(monkeypatch):
    net, argmax = untrained(Choosing), rules.RULES["argmax"]
    with torch.no_grad():  # in one board, the first unit is made the largest by a hair
        module, position = net.build(), positions(None)[40]
        sums = module.layer(module.first(layers.board_inputs(position[4]).float()))
    net.weights["layer.bias"][0] += sums[1:].max().item() - sums[0].item() + 1e-7
    lowered = np.eye(WIDTH)[0] * 3e-7
    monkeypatch.setitem(rules.RULES, "argmax", lambda x, *rest: argmax(x - lowered, *rest))
    assert checked_trace(net, is_training=False)


class Bent(Base):
    def middle(self, x, position):
        return self.layer(x).tanh()


def steeper(x):
    return rules.tanh(x) * 1.001 - rules.tanh(x).map(rules.Kind.DETACH) * 0.001


@pytest.mark.parametrize(("rule", "what"), [(lambda x: x * 1.01, "outputs"), (steeper, "gradient")])
def test_a_wrong_program_is_never_used_even_behind_a_layer_of_zeros(monkeypatch, rule, what):
    net = untrained(Bent)
    net = replace(
        net, weights={n: w * n.startswith(("first", "layer")) for n, w in net.weights.items()}
    )
    checked_trace(net, is_training=what == "gradient")
    monkeypatch.setitem(rules.RULES, "tanh", rule)
    with pytest.raises(UnsupportedError, match=f"{what}.* from torch's"):
        checked_trace(net, is_training=what == "gradient")


def test_a_gradient_that_jumps_by_rounding_is_no_fault(monkeypatch):
    net, relu = untrained(Base), rules.RULES["relu"]
    with torch.no_grad():  # one unit of one position is put right at its ReLU's corner
        module, [position] = net.build(), positions(1)
        sums = module.layer(module.first(layers.board_inputs(position[:9]).float()))
    net.weights["layer.bias"][0] -= sums[0, 0].item() - 1e-6
    monkeypatch.setitem(rules.RULES, "relu", lambda x: relu(x - 2e-6))
    assert checked_trace(net, is_training=True)


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_a_program_that_goes_wrong_as_the_weights_grow_is_caught(tmp_path, monkeypatch, backend):
    right = rules.RULES["tanh"]
    monkeypatch.setitem(rules.RULES, "tanh", lambda x: rules.where(x * x > 9, 0, right(x)))
    words = [*BRIEF, "budget.steps=70", "learner.batch_size=16", "learner.learning_rate=0.3"]
    words += [f"model._target_={__name__}.Bent", f"backend={backend}"]
    if backend == "auto":
        with pytest.raises(RunError, match=r"at step \d+, .* differ from torch's.*backend=torch"):
            train(tmp_path, *words)
        return
    with pytest.warns(UserWarning, match="its checkpoints will need its code"):
        train(tmp_path, *words)
    assert status(tmp_path)["state"] == "finished"
    assert Checkpoint.load(tmp_path / "checkpoints/step-00000070.safetensors").graph is None


def test_the_positions_of_the_checks_reach_the_end_of_long_games():
    boards = positions(None)[:, :9]
    assert {*(boards >= 3**9).sum(1).tolist()} == {*range(9)}
    assert (boards == 3**9 + 2).sum(1).max() >= 5
    assert {*whole_games().states["ply"]} == {*range(81)}
