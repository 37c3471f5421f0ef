run:
  dir: run
  report_seconds: 2.0
budget:
  minutes: null
  cpu_minutes: null
  games: 40
  steps: null
  samples: null
  simulations: null
seed: 0
init: null
fork: null
schedules: {}
offline:
  run: null
  file: null
  games: null
  then_selfplay: false
keep:
  checkpoints: 100
  games_gb: 10.0
faults:
  restarts: 5
  window_minutes: 10.0
  stall_seconds: 300.0
rules: standard
dead_draws: true
runtime: inline
ray:
  address: null
device: cpu
backend: auto
format: text
model:
  architecture: pattern
  width: 8
  blocks: 1
  features: 2
  encoder_width: 4
  encoder_depth: 2
search:
  root: gumbel
  select: puct
  simulations: 16
  exploration: 0.7
  first_play_reduction: 0.15
  considered_moves: 8
  value_scale: 0.4
  gumbel_noise: 1.0
  dirichlet_share: 0.0
  dirichlet_alpha: 1.0
  temperature: 0.0
  temperature_plies: 0
  fast_share: 0.0
  fast_simulations: 8
selfplay:
  actors: null
  threads: null
  games: 16
  starts: null
  opening_plies: 6
  restart_share: 0.0
replay:
  capacity: 200000
  min_window: 30000
  window_share: 0.35
  hold_out_every: 50
  sampler: window
  value_target: td
  td_lambda: 0.85
  policy_temperature: 1.3
learner:
  optimizer: muon
  schedule: linear
  losses: {}
  batch_size: 512
  reuse: 3.0
  learning_rate: 0.006
  hold_share: 0.25
  weight_decay: 0.05
  value_weight: 1.0
  workers: null
  threads: null
evaluator:
  share: 0.12
  simulations: 2
  opening_plies: 4
gate:
  elo0: -15.0
  elo1: 25.0
  error_rate: 0.1
  enabled: true
  margin: 80.0
  learn: true
  round_games: 32
  max_games: 8
rating:
  count: 2
  games: 4
  anchor_games: 4
  openings: suite
  anchors:
    random: 0.0
    uct@10: 406.0
    uct@30: 578.0
    uct@100: 805.0
    uct@300: 1052.0
    uct@1000: 1313.0
    net-small@2: 1369.0
    net-small@16: 1558.0
    net-quick@16: 1635.0
    net-standard-1@16: 1770.0
    net-standard-1@64: 1945.0
    net-codingame-1@16: 1850.0
    net-codingame-1@64: 2075.0
callbacks: {}
