"""Record whole searches of mctx: `python record_mctx_deep.py > ../data/mctx-deep.jsonl`.

It needs `pip install mctx`, and not this package. The game is the real one after e5, as long as no
board is closed. A position's logits and value are random, by a key that is a hash of its moves.
"""

import json
from functools import partial
from importlib.metadata import version

import numpy as np

KEYS = 997


def tables(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(KEYS, 9)).astype("f"), rng.uniform(-0.5, 0.5, KEYS).astype("f")


def next_key(key, cell):
    return (31 * key + cell + 1) % KEYS


def record(seed, simulations, value_scale):
    import jax
    import jax.numpy as jnp
    import mctx

    logits, values = map(jnp.array, tables(seed))

    def answer(key, board, taken):
        return jnp.where(taken[board], -1e9, logits[key])[None], values[key][None]

    def step(_, __, action, above):
        (key, board, taken), cell = (part[0] for part in above), action[0]
        below = next_key(key, cell), cell, taken.at[board, cell].set(True)
        prior, value = answer(*below)
        output = mctx.RecurrentFnOutput(
            reward=0 * value, discount=-jnp.ones(1), prior_logits=prior, value=value
        )
        return output, tuple(part[None] for part in below)

    start = jnp.array(0), jnp.array(4), jnp.zeros((9, 9), bool).at[4, 4].set(True)
    prior, value = answer(*start)
    tree = mctx.gumbel_muzero_policy(
        (),
        jax.random.key(0),
        mctx.RootFnOutput(prior_logits=prior, value=value, embedding=tuple(p[None] for p in start)),
        step,
        simulations,
        invalid_actions=start[2][4][None],
        max_num_considered_actions=4,
        gumbel_scale=0.0,
        qtransform=partial(
            mctx.qtransform_completed_by_mix_value, value_scale=value_scale, rescale_values=False
        ),
    ).search_tree
    keys, visits = np.array(tree.embeddings[0][0]), np.array(tree.node_visits[0])
    return {
        "mctx": version("mctx"),
        "seed": seed,
        "search": {"simulations": simulations, "value_scale": value_scale},
        "nodes": sorted(zip(keys.tolist(), visits.tolist(), strict=True)),
    }


if __name__ == "__main__":
    for seed, settings in enumerate([(32, 0.02), (32, 0.1), (64, 0.02), (64, 0.1), (48, 0.4)]):
        print(json.dumps(record(seed, *settings)))
