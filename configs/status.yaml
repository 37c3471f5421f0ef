run:
  dir: null              # null is the run under runs/ that was last started or resumed
format: text             # or json

# @text run.dir
