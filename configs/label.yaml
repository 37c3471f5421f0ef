file: null               # positions or games, in any form that analyze reads; a finished game stands for all of its positions
out: null                # a new file, with a line of JSON for each position: what train's offline.file takes
player: net@20000        # any player; one that is no net plays each game out against itself
rules: null              # standard or codingame; null is what the file says, or else standard
notation: auto           # of bare numbers, as in analyze
dead_draws: true         # a standard game is drawn once neither side can make a line of boards
seed: 0
workers: null            # processes; null is one a core, or one a card on CUDA
device: cpu              # for nets; or cuda, mps, auto
format: text             # or json

engine:                  # an outside engine ends the command if it takes longer than this
  first_turn_seconds: 20 # includes its start-up
  turn_seconds: 2
