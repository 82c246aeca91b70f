"""Who a learner meets: opponents, partners and those who evaluate it."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dominoes_agents import Agent, Mixture, load_agent
from dominoes_agents.cli import main
from dominoes_agents.driver import CALLER
from dominoes_agents.exploit import exact_exploitability
from dominoes_agents.learning import Learner, train
from dominoes_agents.learning.run.pools import Pools
from dominoes_env import ALL_TABLES, SOLVED_TABLES, DominoesError, VectorEnv
from training_helpers import SMALL_OPTIONS, config_in, small, steps_of

pytestmark = pytest.mark.usefixtures("folder")
PAIRS, EXPRESS = ALL_TABLES["express-pairs"], ALL_TABLES["express-2"]


class Watched(Agent):
    """Plays its first legal move, and notes its seats."""

    def __init__(self, name, rules):
        super().__init__(name, rules)
        self.seats = set()

    def act(self, views):
        self.seats |= {view.seat for view in views}
        return views.observe()[1].argmax(axis=1)


def lineups_of(**settings):
    found = []

    def look(learner, collector):
        driver = collector.tables[0]._seating._driver
        names = dict(enumerate(driver.names)) | {CALLER: "learner"}
        found.extend(tuple(map(names.get, seats)) for seats in driver.seatings["agents"].tolist())
        collector.collect()
        yield {}

    train(PAIRS, small(algorithm=look, steps=1, **settings))
    return Counter(found)


def test_every_partner_meets_every_opponent_in_every_seat_equally_often():
    lineups = lineups_of(
        partners=("self", "tips"), opponents=("random", "heavy+counter"), num_envs=32
    )
    expected = Counter(
        tuple(np.roll(["learner", left, partner, right], seat).tolist())
        for partner in ("learner", "tips")
        for left, right in [*[("random", "random")] * 2, ("heavy", "counter"), ("counter", "heavy")]
        for seat in range(4)
    )
    assert lineups == expected


def test_agents_themselves_play_and_a_run_with_them_resumes_from_python_alone():
    partner, rival, judge = (Watched(name, PAIRS) for name in ("mate", "rival", "=judge, 1"))
    mixture = Mixture([load_agent("ppo", PAIRS), "heavy"], [0.7, 0.3])
    pools = {"partners": (partner,), "opponents": ((rival, "past"), mixture), "evaluate": (judge,)}
    learner = train(PAIRS, small(steps=1, **pools), "run")
    assert partner.seats == rival.seats == judge.seats == {0, 1, 2, 3}
    stored = config_in(Path("run/config.toml"))[0]
    assert (stored.opponents, stored.partners) == (("<rival>+past", "<mixture>"), ("<mate>",))
    with Path("run/curve.csv").open() as file:
        assert {row["opponent"] for row in csv.DictReader(file)} == {"'=judge, 1"}
    with pytest.raises(SystemExit, match="given as an object"):
        main(["train", "--resume=run"])
    longer = small(steps=learner.steps + 1, **pools)
    assert train(PAIRS, longer, "run", resume=True).steps > learner.steps


@pytest.mark.parametrize("name", ["past", "ppo"])
def test_a_pool_member_samples_only_if_its_name_says_so(name):
    config = small(opponents=(name, f"{name},greedy=false"), partners=(f"{name},greedy=no",))
    pools = Pools(Learner(PAIRS, config), config.opponents, config.partners, seed=0)
    envs = VectorEnv(PAIRS, 200, seed=0, skip_forced=True)
    envs.reset()
    members = [*(side[0] for side in pools.opponents(PAIRS)), *pools.partners(PAIRS)]
    varies = [(one.act(envs.views()) != one.act(envs.views())).any() for one in members]
    assert varies == [False, True, True]


def test_past_plays_each_of_the_recent_snapshots_and_nothing_else():
    played, kept = set(), []

    def note_past(learner, collector):
        [past] = collector.tables[0]._seating._driver.agents
        bias = learner.network.scorer[0].bias.detach()
        while True:
            played.add(past.network.scorer[0].bias[0].item())
            kept[:] = [snapshot["scorer.0.bias"][0].item() for snapshot in learner.snapshots]
            assert past.network.scorer[0].bias[0].item() in kept
            collector.collect()
            bias += 1
            yield

    settings = {"rollout_steps": 8, "num_envs": 16, "evaluations": 3, "steps": 3000}
    train(EXPRESS, small(algorithm=note_past, opponents="past", **settings))
    assert played == set(kept)
    assert len(played) == 3


def test_the_objective_partners_and_evaluations_go_through_the_command_a_mix_and_resuming(capsys):
    options = "--teams --episode Round --reward points --partners self counter --mix draw-2"
    options += " --evaluate tips ppo+heavy --steps=1 --out=run --matches=8"
    main(["train", *SMALL_OPTIONS, *options.split()])
    assert "The fair share of rounds" in capsys.readouterr().out
    main(["train", "--resume=run", f"--steps={steps_of('run') + 1}", "--matches=0"])
    with Path("run/curve.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["opponent"] for row in rows] == ["tips", "ppo+heavy"] * 3
    assert all(float(row["points_per_round_low"]) < float(row["points_per_round"]) for row in rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--partners heavy", "--partners takes a table of pairs, not express-2"),
        ("--teams --partners heavy+tips", "one agent, and not a\\+b"),
        ("--opponents heavy+tips", "every table must have pairs"),
        ("--teams --opponents heavy+tips --random-rules 1", "every table must have pairs"),
        ("--opponents self,greedy=false", "self has no option 'greedy'"),
        ("--algorithm dmc --opponents past,greedy=false", "no probabilities to sample from"),
        ("--evaluate exploitability", "express-2"),
        ("--evaluate exploitability,hands=4", "takes no option"),
        ("--evaluate hevy", "no agent 'hevy'"),
        ("--teams --partners self tips --num-envs 1", "each opponent and partner a game"),
    ],
)
def test_a_pool_that_cannot_be_is_refused(options, message):
    with pytest.raises(SystemExit, match=message):
        main(["train", *SMALL_OPTIONS, *options.split(), "--out=run"])
    assert not Path("run").exists()


def test_a_report_gets_the_metrics_and_the_evaluations():
    reports = []
    config = small(steps=12_000, evaluate=("random",))
    learner = train(EXPRESS, config, report=lambda one: reports.append(one.metrics))
    assert all("train/entropy" in metrics for metrics in reports)
    assert ["win_rate/random" in metrics for metrics in reports] == [False] * (len(reports) - 1) + [
        True
    ]
    assert reports[-1]["win_rate/random"] == learner.curve[-1]["wins"]["random"][0]


def test_a_notebook_cell_can_be_run_again_and_shows_its_progress_and_curve(capsys):
    first, second = (train(EXPRESS, small(steps=1), progress=True) for _ in range(2))
    assert first.folder != second.folder
    assert "against counter" in capsys.readouterr().err
    assert second._repr_png_() == (second.folder / "curve.png").read_bytes()
    with pytest.raises(DominoesError, match="choose another out, or go on with resume=True"):
        train(EXPRESS, small(), first.folder)


@pytest.mark.parametrize(("algorithm", "more"), [("ppo", ["counter"]), ("dmc", [])])
def test_exploitability_is_logged_as_exploit_measures_it(algorithm, more):
    options = f"--table=express-tiny --algorithm={algorithm} --steps=1 --matches=0 --out=run"
    main(["train", *SMALL_OPTIONS[2:], *options.split(), "--evaluate", "Exploitability", *more])
    main(["train", "--resume=run", f"--steps={steps_of('run') + 1}", "--matches=0"])
    with Path("run/exploitability.csv").open() as file:
        *earlier, last = csv.DictReader(file)
    assert (len(earlier), list(last)) == (2, ["steps", "seconds", "greedy", "sampled"])
    board = EventAccumulator("run/tensorboard").Reload()
    for column, name in (("greedy", "run"), ("sampled", f"run,greedy={algorithm == 'dmc'}")):
        exact = exact_exploitability(name, SOLVED_TABLES["express-tiny"]).exploitability
        assert float(last[column]) == pytest.approx(exact, abs=1e-6)
        assert board.Scalars(f"exploitability/{column}")[-1].value == pytest.approx(exact, abs=1e-5)
    assert Path("run/curve.csv").exists() == bool(more)


def test_an_agent_that_is_falsy_still_takes_its_seats():
    class Empty(Watched):
        def __len__(self):
            return 0

    assert all("empty" in seats for seats in lineups_of(opponents=(Empty("empty", PAIRS),)))
