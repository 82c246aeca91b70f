"""`dominoes-rl arena`: its outputs, its failures and what it refuses."""

import json
import re
from pathlib import Path

import pytest

from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_env import TABLES, read_records

PAIRS = TABLES["express-pairs"]


@pytest.mark.usefixtures("folder")
def test_the_command_writes_results_records_and_a_report(capsys):
    options = "--variant express --teams --rule target=50 --matches 5"
    outputs = "--json r.json --records r.jsonl --report r.html"
    main(f"arena tips heavy random {options} {outputs}".split())
    written = json.loads(Path("r.json").read_text())
    again = run_arena(
        written["agents"], PAIRS.replace(target=50), written["matches"], written["seed"]
    )
    assert written == json.loads(json.dumps(again.to_dict()))
    assert written["format"] == 3
    assert len(list(read_records("r.jsonl"))) == 18
    assert again.results[0].describe_win_rate() in capsys.readouterr().out
    page = Path("r.html").read_text()
    assert re.findall(r'(?:src|href)="(\w+):', page) == []
    assert page.count("<figure>") == 3


def test_a_name_stays_text_in_the_report_and_the_table(folder, capsys):
    Path("marked_up.py").write_text(
        "from dominoes_agents import load_agent\n"
        "from dominoes_env import TABLES\n"
        "agent = load_agent('heavy', TABLES['draw-2'])\n"
        "agent.name = '<b>[/red]$^$'\n"
    )
    main(["arena", "marked_up:agent", "heavy", "--matches", "4", "--report", "r.html"])
    assert "<b>[/red]$^$" in capsys.readouterr().out
    page = (folder / "r.html").read_text()
    assert (">&lt;b&gt;[/red]$^$<" in page, "<b>[/red]" in page) == (True, False)


@pytest.mark.parametrize(
    ("error", "code"), [("KeyboardInterrupt", "130"), ("KeyError", "KeyError.*py, line 6")]
)
def test_ctrl_c_or_a_failure_keeps_what_was_played(folder, error, code):
    Path(f"stops_{error}.py").write_text(
        "class Agent:\n    calls = 0\n    def choose(self, view):\n        self.calls += 1\n"
        f"        if self.calls > 4000:\n            raise {error}\n"
        "        return view.legal_moves()[0]\n"
    )
    options = ["--variant=express", "--json=r.json", "--records=r.jsonl"]
    with pytest.raises(SystemExit, match=code):
        main(["arena", f"stops_{error}:Agent", "heavy", *options])
    written = json.loads(Path("r.json").read_text())
    assert not written["complete"]
    assert 0 < written["results"][0]["matches"] == len(Path("r.jsonl").read_text().splitlines())
    assert len(list(folder.glob("failed-match-*.jsonl"))) == (error == "KeyError")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("heavy", "at least two agents"),
        ("heavy hevy", "no agent 'hevy'"),
        ("heavy nowhere:agent", "No module named 'nowhere'"),
        ("heavy math:pi", "has no choose"),
        ("heavy+tips random", "takes pairs"),
        ("heavy search@0", "samples must be"),
        ("heavy tips --players 3 --teams", "pairs need 4 players"),
        ("heavy tips --rule targt=5", "unknown key 'targt'"),
        ("heavy tips --matches 0", "matches must be"),
        ("heavy tips --matches 99999999999", "matches must be"),
        ("heavy tips --seed -1", "seed must be"),
        ("heavy tips --report no/r.html", "there is no folder no"),
        ("heavy tips --json kept", "a file of its own"),
        ("heavy ppo --rule max_pip=7", "max_pip changes .*--table draw-2 --rule max_pip=7"),
        ("heavy greedy", "draw-2 has no count_ends"),
        ("heavy tips --table fives-5", "--table must be one of"),
        ("heavy tips --table fives-2 --teams", "give --table, or --variant"),
        ("heavy tips --table draw-2 --rule capicua=25", "cannot go with a spinner"),
        ("heavy ppo,greedy", "written once each as ,name=value, not 'greedy'"),
        ("heavy ppo,gredy=false", "ppo has no option 'gredy'"),
    ],
)
def test_bad_input_is_named_and_touches_no_file(folder, arguments, message):
    Path("kept").write_text("earlier matches")
    with pytest.raises(SystemExit, match=message):
        main(["arena", *arguments.split(), "--records", "kept"])
    assert (folder / "kept").read_text() == "earlier matches"
