"""On a real Ray cluster on loopback: `python cluster_scenarios.py NAME FOLDER`."""

import json
import os
import shutil
import sys
from pathlib import Path

import psutil
from helpers import EXAMPLE, train_config
from processes import actors_of, start_training, wait_for
from runs import BRIEF, status

from uttt_zero.runtime.local_ray import NODE_ARGUMENTS, loopback_only


def lose_a_node(cluster, scratch):
    """Two nodes join. Then one that only plays is lost, and then the one that learns."""
    first = cluster.add_node(num_cpus=1, num_gpus=0, **NODE_ARGUMENTS)
    # Only the driver is told of this model and loss, as if the nodes shared no files.
    shutil.copy(EXAMPLE / "mine.py", scratch / "models.py")
    (scratch / "mlp.yaml").write_text("{_target_: models.CellMlp, width: 8, layers: 1}")
    (scratch / "ours").mkdir()
    (scratch / "ours" / "__init__.py").write_text("from helping import owner_loss")
    helping = Path(shutil.copy(EXAMPLE / "mine.py", scratch / "helping.py"))
    folder, log = scratch / "run", scratch / "log"
    job = {"RAY_ADDRESS": cluster.address, "RAY_JOB_CONFIG_JSON_ENV_VAR": "{}"}  # as Ray's jobs get
    environment = os.environ | job
    settings = ["experiment=smoke", *BRIEF, "model=mlp.yaml", "search.simulations=2"]
    settings += ["learner.losses.owners._target_=ours.owner_loss", f"run.dir={folder}"]
    driver = start_training(log, *settings, "budget.minutes=9", env=environment, cwd=scratch)

    def until(condition):
        wait_for(lambda: driver.poll() is not None or condition())
        assert driver.poll() is None, log.read_text()

    try:
        until(lambda: status(folder).get("steps"))
        helping.unlink()  # the learner that takes over must do without
        second, _ = (cluster.add_node(num_cpus=1, num_gpus=0, **NODE_ARGUMENTS) for _ in range(2))
        until(lambda: len(actors_of(psutil.Process(), "selfplay.call")) == 3)
        cluster.remove_node(second, allow_graceful=False)
        until(lambda: status(folder)["restarts"]["selfplay"])
        cluster.remove_node(first, allow_graceful=False)
        until(lambda: all(status(folder)["restarts"].values()))
        lost = status(folder)
        until(lambda: all(status(folder)[n] > lost[n] + 40 for n in ("games", "steps")))
        until(lambda: status(folder)["gates"] > lost["gates"])
    finally:
        driver.terminate()
        driver.wait()
    assert driver.returncode == 130, log.read_text()


class Witness:
    def where(self):
        import ray

        return ray.get_runtime_context().get_node_id(), os.environ["CUDA_VISIBLE_DEVICES"]


def declared_gpus(cluster, scratch):
    import ray

    from uttt_zero.runtime.cluster import join_cluster
    from uttt_zero.runtime.ray_actors import RayRuntime, pinned_to
    from uttt_zero.runtime.resources import request
    from uttt_zero.training.plan import choose_home, make_plan

    for gpus in (2, 1):
        cluster.add_node(num_cpus=2 * gpus, num_gpus=gpus, **NODE_ARGUMENTS)
    config = train_config("device=auto")
    with join_cluster(cluster.address, config) as (device, nodes):
        plan = make_plan(config, nodes(), device)
        runtime = RayRuntime(config, plan, nodes)
        slots = [
            ("learner", None),
            *(("selfplay", placement) for placement in runtime.placements()),
        ]
        actors = [runtime.spawn(role, placement, "cuda", Witness) for role, placement in slots]
        places = [runtime.next_reply([a.call(Witness.where)], 200)[1].value for a in actors]
        for actor in actors:
            actor.stop()
        # Two learner workers take both of the home node's cards, and the evaluators still start.
        asks = [request(None, "cuda", workers) for workers in (2, 2, 1, 1)]
        home = pinned_to(choose_home(nodes(), device).id)
        team = [ray.remote(Witness).options(**ask, **home).remote() for ask in asks]
        cards = [card for _, card in ray.get([one.where.remote() for one in team], timeout=100)]
    found = {"learner": places[0], "selfplay": places[1:], "workers": cards[:2]}
    print(json.dumps({"device": plan.device, **found}))


if __name__ == "__main__":
    with loopback_only():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            cluster.add_node(num_cpus=0, num_gpus=0, **NODE_ARGUMENTS)
            globals()[sys.argv[1]](cluster, Path(sys.argv[2]))
        finally:
            cluster.shutdown()
