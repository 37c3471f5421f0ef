# @package hydra
# Replaces Hydra's defaults, which write to outputs/ and multirun/.
sweep:
  subdir: ${hydra.job.num}
