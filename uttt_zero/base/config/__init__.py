"""Turn a command line and config files into a job, with Hydra."""
