"""Spread fixtures over processes, and leave neither them nor their engines behind."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from types import ModuleType

from uttt_zero.arena.referee import Fixture, Pair, Referee
from uttt_zero.base.collector import collect_seldom
from uttt_zero.base.errors import RunError
from uttt_zero.base.own_code import admitted, packed, unpack
from uttt_zero.players.player import Player
from uttt_zero.players.spec import Conditions

_QUEUED_PER_WORKER = 8  # so that one slow game holds up no other worker
_referee: Referee  # of this worker process


def play_fixtures(
    fixtures: Iterable[Fixture],
    specs: Mapping[str, str | Player],
    conditions: Conditions,
    workers: int,
) -> Generator[Pair, None, None]:
    """The games in the order of their fixtures, whatever the number of workers."""
    # Here first, so that a bad player is refused at once and the workers find the kernels cached.
    referee = _new_referee(specs, conditions)
    if workers == 1:
        yield from map(referee.play, fixtures)
        return
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    # A worker imports a root rule by itself, as the player names it. A net's class must be sent.
    nets = [name for name, found in admitted.items() if hasattr(found, "for_inference")]
    pool = ProcessPoolExecutor(workers, context, _start_worker, (specs, conditions, packed(nets)))
    queued: deque[Future[Pair]] = deque()
    try:
        for fixture in fixtures:
            # A new worker inherits the mask, so Ctrl-C reaches only us, and we end the workers.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            with _without_main_module():
                queued.append(pool.submit(_play, fixture))
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
            if len(queued) >= _QUEUED_PER_WORKER * workers:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    except BrokenProcessPool:
        raise RunError("an arena worker died: with less memory to spare, lower workers") from None
    finally:
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()
        pool.shutdown()


@contextmanager
def _without_main_module() -> Iterator[None]:
    """A new worker would run the caller's script again, unless that guards against it."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _new_referee(specs: Mapping[str, str | Player], conditions: Conditions) -> Referee:
    referee = Referee(specs, conditions)
    if torch := sys.modules.get("torch"):  # a player gets one core, whatever it is
        torch.set_num_threads(1)
    return referee


def _start_worker(specs: Mapping[str, str | Player], conditions: Conditions, code: bytes) -> None:
    global _referee
    collect_seldom()
    warnings.simplefilter("ignore")  # the parent has shown them
    threading.Thread(target=_follow_parent, daemon=True).start()
    unpack(code)
    _referee = _new_referee(specs, conditions)
    signal.signal(signal.SIGTERM, _end_worker)


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _end_worker(*_: object) -> None:
    try:
        _referee.kill_engines()
    finally:
        os._exit(1)


def _play(fixture: Fixture) -> Pair:
    return _referee.play(fixture)
