# Two or more of NAME or NAME@SIMULATIONS. A name is random, uct, openspiel, a shipped net such as
# net, or the path of a checkpoint or a run folder. A net @0 plays its raw policy.
players: [net@200, uct@1000]
games: 100               # for each two players; even, as each opening is played from both sides
opening_plies: 4         # random moves that start a game
rules: standard          # or codingame
seed: 0
device: auto             # for nets: cpu, cuda or mps
format: text             # or json
