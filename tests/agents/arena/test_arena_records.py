"""The arena's records make a dataset that does not leak: no match twice, and a deal to split by."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from dominoes_agents.arena import Arena, Experiment, run_arena
from dominoes_agents.cli import main


def kept(arena, **options):
    records = []
    list(arena.play(records.extend, **options))
    return records


def plays(records):
    return [json.dumps(record["rounds"]) for record in records]


@pytest.mark.usefixtures("folder")
def test_an_agent_against_itself_writes_each_match_once_and_the_results_count_all():
    main(["arena", "ppo", "ppo", "--matches=20", "--records=r.jsonl", "--json=r.json"])
    records = list(map(json.loads, Path("r.jsonl").read_text().splitlines()))
    assert [record["deal"] for record in records] == list(range(10))
    without_records = run_arena(["ppo", "ppo"], "draw-2", 20).to_dict()
    assert json.loads(Path("r.json").read_text()) == json.loads(json.dumps(without_records))


@pytest.mark.parametrize(
    ("agents", "table"),
    [
        (["ppo,label=a", "ppo,label=b", "dmc"], "express-2"),
        (["ppo,label=a", "ppo,label=a", "dmc"], "express-2"),
        (["ppo+dmc", "dmc+ppo"], "express-pairs"),
        (["counter", "tips", "heavy"], "express-tiny"),
    ],
    ids=["pairings", "runs", "partners", "agents that happen to agree"],
)
def test_only_repeats_are_left_out_however_they_arise(agents, table):
    once, every = (Arena(agents, table, 40, episode="round") for _ in range(2))
    distinct, played = plays(kept(once)), plays(kept(every, repeats=True))
    assert distinct == list(dict.fromkeys(played))
    assert once.repeats_left_out == len(played) - len(distinct) > 0
    assert len(played) == every.total_matches


def test_a_small_set_that_deals_the_same_hands_again_gives_one_record():
    records = kept(Arena(["heavy", "heavy"], "express-tiny", 1000, episode="round"))
    rounds = [record["rounds"][0] for record in records]
    assert len({str((list(map(sorted, one["hands"])), one["events"])) for one in rounds}) == len(
        rounds
    )


def test_matches_with_the_same_hands_have_the_same_deal_in_every_pairing_and_at_every_table():
    experiment = Experiment(["random", "heavy", "tips"], ["draw-2", "express-2"], 12)
    deals = defaultdict(set)
    for record in kept(experiment):
        deals[str(record["rounds"][0]["hands"])].add(record["deal"])
    assert list(deals.values()) == [{number} for number in range(6)]


def test_matches_that_could_not_be_kept_are_offered_again():
    def full_disk(records):
        raise OSError

    arena = Arena(["random", "heavy"], "draw-2", 4)
    with pytest.raises(OSError):  # noqa: PT011
        list(arena.play(full_disk))
    assert len(kept(arena)) == 4
