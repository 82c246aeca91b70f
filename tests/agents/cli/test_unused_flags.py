"""A flag that a command accepts is used, and one that it would ignore is refused."""

import tomllib
from pathlib import Path

import pytest

from dominoes_agents.cli import main

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("play --terminal --host 127.0.0.1", "leave out --host"),
        ("play --terminal --port=0 --no-browser", "leave out --port and --no-browser"),
        ("play --terminal --overwrite", "--overwrite is for an output file"),
        ("arena tips heavy --overwrite", "--overwrite is for an output file"),
        ("exploit heavy --out run --overwrite", "--overwrite is for an output file"),
    ],
)
def test_a_flag_that_would_have_no_effect_is_refused(command, message):
    with pytest.raises(SystemExit, match=message):
        main(command.split())


def test_a_response_is_trained_on_the_rounds_and_points_that_measure_it():
    brief = ["--steps=1", "--matches=2", "--threads=1"]
    main(["exploit", "heavy", "--table=express-2", "--episode=round", "--out=run", *brief])
    config = tomllib.loads(Path("run/config.toml").read_text())
    assert (config["episode"], config["reward"]) == ("round", "points")
