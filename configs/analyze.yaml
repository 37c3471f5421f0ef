position: null           # moves or a position in any notation, as pasted; null is the empty board
file: null               # or a file of them; - is standard input
review: false            # judge every move of the game, and mark the mistakes
notation: auto           # of bare numbers: index, board-cell, board-cell-0, row-col or openspiel; or letter-cell, utn, utn-0 or utn-rows
player: net@20000        # any net, with simulations or a time such as 2s; @0 is its raw output
rules: null              # standard or codingame; null is what the file says, or else standard
dead_draws: true         # a standard game is drawn once neither side can make a line of boards
threads: 1               # that search together; null is one a core, if the net can. With more than one, answers vary a little
device: cpu              # or cuda, mps, auto
format: text             # or json: a line for each position
