defaults:
  - _self_
  - model: gated
  - search: gumbel
  - experiment: quick

run:
  dir: null              # a new or empty folder, or a run to go on with; null is a new one in runs/
  report_seconds: 5      # between lines of metrics

budget:                  # the first limit to be reached ends the run; null lifts one
  minutes: 10            # counted from when the roles are ready
  cpu_minutes: null      # of all the roles together: a fair budget on a busy machine
  games: null
  steps: null
  samples: null          # that the learner has taken
  simulations: null      # of self-play

seed: 0
rules: standard          # or codingame: with no line of boards, most boards wins
dead_draws: true         # end a standard game once neither side can make a line of boards
runtime: ray             # or inline: one process, and repeatable on a budget in games or steps
ray:
  address: null          # null starts a local Ray; or auto, or HOST:PORT of your cluster
device: auto             # cuda if there is a card, or else cpu; or mps
backend: auto            # compiled on a CPU where the net allows it, or else torch; or name either
format: text             # or json, for the closing summary

callbacks: {}            # by name: each the _target_ of a Callback. See docs/extending.md

init: null               # start from this shipped net, checkpoint or run, and take its model
fork: null               # branch from this run's saved state, with its settings, optimizer and buffer
schedules: {}            # by key, its value from each share of the budget on: {search.simulations: {0: 16, 0.5: 64}}
offline:                 # learn from given games or positions, in place of self-play
  run: null              # another run's folder
  file: null             # or a file: games in any form that analyze reads, or what label writes
  games: null            # how many of its newest; null is all
  then_selfplay: false   # when they are used up; or else the run ends there

keep:                    # null keeps all
  checkpoints: 100       # spread evenly over the run, besides the champion and the rated nets
  games_gb: 10           # the newest, and never fewer than the replay buffer holds

faults:
  restarts: 5            # of one actor within the window; one more ends the run
  window_minutes: 10
  stall_seconds: 300     # an actor that is silent this long ends the run; the evaluator gets 10 times

selfplay:                # null sizes to the hardware
  actors: null           # one a core, or one a GPU
  threads: null          # tree threads in each actor
  games: null            # in each batch
  starts: null           # a file of openings or positions, suite, or a _target_; null is random moves:
  opening_plies: 6       # a game starts with 0 to this many random moves, which are not learned
  restart_share: 0.0     # of games start instead from a position of the game that has just ended

replay:
  capacity: 3_000_000    # positions, of 136 bytes each
  min_window: 30_000     # batches come from the newest positions: at least this many,
  window_share: 0.35     # or this share of all so far
  hold_out_every: 50     # one game in this many, with its restarts, is never learned from
  sampler: window        # all of the window alike; or surprise, or a _target_
  value_target: td       # TD(lambda), or a _target_
  td_lambda: 0.85        # 0 is the search's estimate, 1 the game's result
  policy_temperature: 1.3  # above 1, the policy target is softer than the search's policy

learner:
  optimizer: muon        # for the hidden matrices, with AdamW for the rest; adamw for all; or a _target_
  schedule: linear       # of the learning rate; or a _target_
  losses: {}             # by name, beside policy and value: each a _target_ and a weight
  batch_size: 2048
  reuse: 2.0             # samples learned for each new position
  learning_rate: 0.01
  hold_share: 0.25       # of the budget; then the linear schedule's rate falls
  weight_decay: 0.05     # in muon and adamw
  value_weight: 1.0      # of the value loss, beside the policy loss
  workers: null          # processes that share each batch; null is as many as self-play needs
  threads: null          # in each worker; null is one

evaluator:
  share: 0.02            # of self-play's simulations: what gates may spend, and ratings likewise
  simulations: 16        # a move, in gates and ratings
  opening_plies: 4       # random moves, in gates; each opening is played from both sides

gate:                    # an SPRT of the candidate against the champion; the final has its own
  enabled: true          # or else the newest net becomes the champion every 64 steps
  margin: 80             # while the net improves, ask only "is it not this many Elo worse?"; or null
  elo0: -15              # otherwise: a lead that should be rejected,
  elo1: 25               # and a lead that should be promoted
  error_rate: 0.1
  round_games: 64        # between looks at the test
  max_games: 384         # here the likelier of the two decides
  learn: true            # from a promoted net's games, if they have half of search.simulations or more

rating:
  count: 10              # ratings spread over the run, as far as its share allows, and one at its end
  games: 300             # against the last champion rated
  anchor_games: 60       # against the nearest anchor
  openings: suite        # as in arena; or random, with evaluator.opening_plies
  anchors:               # fixed Elo, measured by experiments/anchors.py
    random: 0
    uct@10: 406
    uct@30: 578
    uct@100: 805
    uct@300: 1052
    uct@1000: 1313
    net-small@2: 1369
    net-small@16: 1558
    net-quick@16: 1635
    net-standard-1@16: 1770  # one that is named for a rule set serves only under that
    net-standard-1@64: 1945
    net-codingame-1@16: 1850
    net-codingame-1@64: 2075
