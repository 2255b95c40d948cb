# Kedro's notes on each node and dataset would bury the progress bars. Set its level to INFO to see them.
version: 1
disable_existing_loggers: false

handlers:
  console:
    class: logging.StreamHandler
    stream: ext://sys.stderr

loggers:
  kedro:
    level: WARNING
  kedro_viz.integrations:
    level: ERROR
  kedro.runner:
    level: CRITICAL
  kedro.pipeline.node:
    level: CRITICAL

root:
  handlers: [console]
