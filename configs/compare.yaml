file: null               # a YAML file of the keys below; `uttt-zero compare FILE` names it too
base: ""                 # words of `uttt-zero train`, for every variant
variants: {}             # by name, each one's own words; the first is the baseline
fork: null               # a run from which every run branches; null starts each from zero
cpu_minutes: [1]         # each run's budget; several give a curve
budget:                  # or else a list in one of these units
  cpu_seconds: null
  games: null
  samples: null
  simulations: null
seeds: [0, 1, 2]         # an interval needs at least two
baseline_seeds: null     # null is the same
move: 1ms                # a time or a count of simulations, in the matches
games: 200               # between a run and each of the baseline's
openings: null           # a file of openings or positions; null is the shipped suite
opening_plies: null      # or else, start each game with this many random moves
workers: null            # runs or matches at once; null is one a core
out: null                # the report is OUT.md and OUT.png; null is beside the file
format: text             # or json
