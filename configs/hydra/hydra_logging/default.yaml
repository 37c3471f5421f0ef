# Launchers and sweepers log to standard error, so that standard output holds only results.
version: 1
handlers:
  console: {class: logging.StreamHandler, stream: "ext://sys.stderr"}
root: {level: WARNING}
loggers:
  hydra_plugins: {level: INFO, handlers: [console], propagate: false}
disable_existing_loggers: false
