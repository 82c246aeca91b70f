"""Train an agent: the same as `dominoes-rl train`. Try `python train.py --help`."""

import sys

from dominoes_agents.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
