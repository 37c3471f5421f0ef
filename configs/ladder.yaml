runs: []                 # run folders, or single checkpoints; `uttt-zero ladder RUN...` names them too
checkpoints: 6           # of each run: its champion, and others at about half as many steps each
steps: null              # or else a list of steps, and each run's checkpoints nearest to them
move: 16                 # simulations or a time such as 1ms, in the matches
games: 200               # in each match
opponents: 3             # each checkpoint meets this many above it, and as many below
openings: null           # a file of openings or positions; null is the shipped suite
opening_plies: null      # or else, start each game with this many random moves
against: cpu_seconds     # the plot's x axis; or games, samples, simulations
out: null                # a new file for the plot; null is under runs/ladder/
seed: 0
workers: null            # processes; null is one a core, or one a card on CUDA
device: cpu              # or cuda, mps, auto
format: text             # or json
