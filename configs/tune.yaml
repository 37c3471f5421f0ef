player: net@2000         # a net and its budget; its own settings, as in net@2000:exploration=1, are the start
games: 4000              # in all; a larger number extends a tuning
steps:                   # each side of a pair differs this much from the centre; null leaves one alone
  exploration: 0.2
  exploration_growth: 0.04
  deep_exploration: null # it shows only from some 10,000 simulations
  first_play_reduction: 0.08
  policy_temperature: 0.3
  caution: 0.4
openings: null           # a file of openings or positions; null is the shipped suite
opening_plies: null      # or else, this many random moves; each opening is played from both sides
rules: standard          # or codingame
dead_draws: true         # end a standard game once neither side can make a line of boards
seed: 0
workers: null            # processes; null is one a core, or one a card on CUDA
out: null                # a folder for the log and the plot, or one to go on with; null is under runs/tune/
device: cpu              # or cuda, mps, auto
format: text             # or json
