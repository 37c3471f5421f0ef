player: level:expert     # any player; it thinks no longer than its own budget or the clock allows
side: null               # X or O, to insist on one; null follows the referee
clock_share: 0.8         # of the protocol's 100 ms a turn
ponder: false            # think on the opponent's time too
book: false              # true is the shipped opening book; or a file from `uttt-zero book`
rules: codingame         # or standard
dead_draws: true         # in the search, under the standard rules
seed: null
device: cpu              # for nets; or cuda, mps, auto
