run:
  dir: null              # null is the newest run under runs/
format: text             # or json
