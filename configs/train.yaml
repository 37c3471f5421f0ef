defaults:
  - _self_
  - model: compact
  - search: gumbel
  - experiment: quick

run:
  dir: null              # a new or empty folder, or a run to resume; null is a new folder in runs/
  report_seconds: 5      # seconds between lines of metrics

budget:                  # the first limit to be reached ends the run; null removes a limit
  minutes: 10            # wall-clock time, counted from when the actors are ready
  cpu_minutes: null      # CPU time of all the actors together: a fair budget on a busy machine
  games: null
  steps: null
  samples: null          # training samples that the learner has used
  simulations: null      # search simulations in self-play

seed: 0
rules: standard          # or any of open, shared and codingame, joined by +: see docs/training.md
dead_draws: true         # end a standard game once neither side can make a line of boards
runtime: ray             # or inline: one process, reproducible with a budget in games or steps
ray:
  address: null          # null starts a local Ray; or auto, or HOST:PORT of your cluster
device: auto             # auto is cuda if there is a GPU, or else cpu; mps can also be named
backend: auto            # compiled or torch; auto is compiled on a CPU, unless only torch can run the net or is faster
format: text             # or json, for the closing summary

callbacks: {}            # maps a name to the _target_ of a Callback; see docs/extending.md

init: null               # warm-start from this shipped net, checkpoint or run, and use its model config
fork: null               # branch from this run's saved state, with its settings, optimizer and replay buffer
repeat: null             # train again from the start, with this run's settings
schedules: {}            # change keys at given fractions of the budget: {search.simulations: {0: 16, 0.5: 64}}
offline:                 # learn from given games or positions, in place of self-play
  run: null              # another run's folder
  file: null             # or a file: games in any form that analyze reads, or labels, which may be a folder
  games: null            # how many of the source's newest games to use; null is all
  then_selfplay: false   # continue with self-play once the offline data is used up; false ends the run

keep:                    # limits on what stays on disk; null keeps everything
  checkpoints: 100       # checkpoints spread evenly over the run, besides the champion and the rated nets
  games_gb: 10           # GB of the newest games, and never fewer games than the replay buffer holds

faults:
  restarts: 5            # restarts allowed per actor within window_minutes; one more ends the run
  window_minutes: 10
  stall_seconds: 300     # an actor that is silent this long ends the run; the evaluator gets 10 times as long

selfplay:                # null chooses a value to suit the hardware
  actors: null           # self-play processes; null is one per core, or one per GPU
  threads: null          # search threads in each actor
  games: null            # games in each inference batch
  balanced_cores: 2      # on N times as many cores, a new run takes N times search.simulations, unless you set those
  starts: null           # start positions: a file, suite (the shipped openings) or a _target_; null is random moves
  opening_plies: 6       # with starts=null, games open with 0 to this many random moves, which are not trained on
  restart_share: 0.0     # fraction of games that start instead from a position of the game that has just ended
  record: []             # also store these of each search, for losses of your own: [move_values, visits]
  opponents: {}          # shares of games against earlier champions or any player: {past: 0.2, uct@100: 0.1}

replay:
  capacity: 3_000_000    # positions in the replay buffer, of 152 bytes each
  min_window: 30_000     # batches come from a window of the newest positions, of at least this size
  window_share: 0.35     # the window grows to this fraction of all positions so far
  hold_out_every: 50     # one game in this many, with its restarts, is held out from training
  sampler: window        # window samples uniformly from the window; or surprise, or a _target_
  value_target: td       # TD(lambda), or a _target_
  td_lambda: 0.85        # the value target: 0 is the search's estimate, 1 the game's result
  policy_temperature: 1.3  # above 1, the policy target is softer than the search's policy
  reanalyse: 0.0         # share of the searches that go to positions of the window, and replace their targets

learner:
  optimizer: muon        # muon (Muon for hidden matrices, AdamW for the rest), adamw, or a _target_
  schedule: linear       # how the learning rate is annealed; or a _target_
  losses: {}             # auxiliary losses besides policy and value: maps a name to a _target_ and a weight
  batch_size: 2048
  reuse: 2.0             # training samples for each new position
  learning_rate: 0.01
  hold_share: 0.25       # fraction of the budget before linear annealing starts to lower the learning rate
  weight_decay: 0.05     # applies to muon and adamw
  value_weight: 1.0      # weight of the value loss, relative to the policy loss
  ema: null              # candidates are a moving average of the weights, with this decay a step, such as 0.999
  workers: null          # data-parallel processes; null is as many as are needed to keep up with self-play
  threads: null          # threads in each worker; null is one

evaluator:
  share: 0.02            # gates and ratings may each spend this fraction of self-play's simulations
  simulations: 16        # simulations per move, in gates and ratings
  opening_plies: 4       # random opening moves, in gates; each opening is played from both sides

gate:                    # the SPRT that promotes a new net to champion (self-play's net); the final has its own test
  enabled: true          # if false, the newest net becomes the champion every 64 steps
  margin: 80             # while the net improves, test only that it is not this many Elo worse; null disables this
  elo0: -15              # when margin does not apply: an Elo lead at which a new net should be rejected
  elo1: 25               # when margin does not apply: an Elo lead at which a new net should be promoted
  error_rate: 0.1
  round_games: 64        # games between checks of the SPRT
  max_games: 384         # after this many games, the likelier hypothesis wins
  learn: true            # train on a promoted net's gate games, if they have at least half of search.simulations

rating:
  count: 10              # ratings spread over the run, as far as evaluator.share allows, plus one at the end
  games: 300             # games against the last champion rated
  anchor_games: 60       # games against the anchor that is nearest in strength
  openings: suite        # suite is the shipped openings, as in arena; or random, with evaluator.opening_plies
  anchors:               # reference opponents with a fixed Elo, measured by experiments/anchors.py
    random: 0
    uct@10: 406
    uct@30: 578
    uct@100: 805
    uct@300: 1052
    uct@1000: 1313
    net-small@2: 1369
    net-small@16: 1558
    net-quick@16: 1635
    net-standard-1@16: 1770  # an anchor named for a rule set is used only under those rules
    net-standard-1@64: 1945
    net-codingame-1@16: 1850
    net-codingame-1@64: 2075

# @text run.dir ray.address init fork repeat offline.run offline.file selfplay.starts
# @open callbacks schedules selfplay.starts selfplay.opponents replay.sampler replay.value_target
# @open learner.optimizer learner.schedule learner.losses
# @open search.root search.select search.considered_moves search.value_scale search.gumbel_noise
# @open search.dirichlet_share search.dirichlet_alpha search.temperature search.temperature_plies
# @resumes run.dir
