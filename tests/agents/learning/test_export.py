"""An exported model makes its agent's moves, in Python and in Node."""

import builtins
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.cli import main
from dominoes_agents.learning import MoveEncoder, export_onnx, train
from dominoes_agents.networks.pytorch.tensor_encoder import tensor_rows
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import ALL_TABLES, DominoesError, Layout, Rules, VectorEnv, Views
from helpers import house_rules, scoring_rules
from training_helpers import small

EXPRESS, FIVES = ALL_TABLES["express-2"], ALL_TABLES["fives-pairs"]
MANY_RULES = [*ALL_TABLES.values(), *map(house_rules, range(30)), *map(scoring_rules, range(20))]
JS_BOT = Path(__file__).parents[3] / "examples" / "onnx_bot.js"


def positions(rules, games=4, moves=150):
    envs, records = VectorEnv(rules, games, seed=1), []
    envs.reset()
    for _ in range(moves):
        records.append(envs.views().records)
        envs.step(envs.sample_actions())
    return Views.of_records(rules, np.concatenate(records))


def scores_of(path, observations, masks):
    inputs = {"observation": observations, "action_mask": masks}
    return onnxruntime.InferenceSession(path).run(["scores"], inputs)[0]


def facts_of(path):
    written = onnxruntime.InferenceSession(path).get_modelmeta().custom_metadata_map
    return {key: json.loads(text) for key, text in written.items()}


@pytest.fixture(scope="module")
def generalist(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "generalist.onnx"
    main(["export", "generalist", "--table=fives-pairs", f"--onnx={path}"])
    return path


@pytest.mark.parametrize("rules", MANY_RULES, ids=str)
def test_the_encoder_on_tensors_gives_the_compiled_ones_rows(rules):
    seen = positions(rules).observe()
    for inputs in ("summary", "whole"):
        encoder = MoveEncoder(rules, inputs)
        found = tensor_rows(encoder, *map(torch.tensor, seen))
        torch.testing.assert_close(found, encoder(*seen), rtol=0, atol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_tracing_the_compiled_encoder_raises():
    seen, encoder = (
        tuple(map(torch.tensor, positions(EXPRESS, 1, 3).observe())),
        MoveEncoder(EXPRESS),
    )
    module = type("Rows", (torch.nn.Module,), {"forward": lambda _, one, two: encoder(one, two)})()
    with pytest.raises(DominoesError, match="dominoes-rl export"):
        torch.jit.trace(module, seen)
    with pytest.raises(torch.onnx.OnnxExporterError, match="dominoes-rl export"):
        torch.onnx.export(module, seen)


@pytest.mark.parametrize("size", [0, 1, 2, 600])
def test_the_model_makes_the_agents_moves_at_any_batch_size(generalist, size):
    views = positions(FIVES)[600 - size :]
    scores = scores_of(generalist, *views.observe())
    assert (scores.dtype, scores.shape) == (np.float32, (size, FIVES.num_actions))
    assert np.array_equal(scores.argmax(axis=1), load_agent("generalist", FIVES).act(views))


@pytest.mark.parametrize("table", ALL_TABLES)
def test_the_model_makes_the_agents_moves_at_every_table(table, folder):
    agent, views = load_agent("ppo", ALL_TABLES[table]), positions(ALL_TABLES[table])
    export_onnx(agent, "ppo.onnx")
    assert np.array_equal(scores_of("ppo.onnx", *views.observe()).argmax(axis=1), agent.act(views))


def test_the_model_says_what_it_reads_and_nothing_of_this_machine(generalist):
    facts = facts_of(generalist)
    assert Rules.preset(**facts["rules"]) == FIVES
    assert facts["actions"][FIVES.action_of(FIVES.move_of(60))] == str(FIVES.move_of(60))
    places = Layout(FIVES).split(np.arange(facts["observation"]["size"]))
    for name, part in facts["observation"]["parts"].items():
        assert np.array_equal(
            places.pop(name),
            part["start"] + np.arange(np.prod(part["shape"])).reshape(part["shape"]),
        )
    assert not places
    assert (facts["agent"], "trained_for" in facts) == ("generalist", False)
    assert b".py" not in generalist.read_bytes()
    assert list(generalist.parent.iterdir()) == [generalist]


def test_a_model_for_other_rules_says_what_its_weights_were_trained_for(folder, capsys):
    changes = ["--rule=hand_size=12", "--rule=blocked=nobody"]
    main(["export", "ppo", "--table=express-2", *changes, "--onnx=model.onnx"])
    assert "ppo was trained for express-2." in capsys.readouterr().out
    facts = facts_of("model.onnx")
    assert facts["rules"] == EXPRESS.replace(hand_size=12, blocked="nobody").to_dict()
    assert (facts["agent"], facts["trained_for"]) == ("ppo", EXPRESS.to_dict())


@pytest.mark.parametrize(("options", "name"), [("", "unnamed"), (",label=mine", "mine")])
def test_a_model_holds_a_label_but_never_the_path_of_its_agent(options, name, folder):
    shutil.copy(WEIGHTS / "ppo-express-2.safetensors", "secret-project")
    main(["export", f"{folder}/secret-project{options}", "--onnx=model.onnx"])
    assert facts_of("model.onnx")["agent"] == name
    assert b"secret" not in Path("model.onnx").read_bytes()


def test_the_runtime_is_imported_with_telemetry_off_and_the_environment_is_restored(
    folder, monkeypatch
):
    seen, real_import = [], builtins.__import__

    def watched_import(name, *arguments, **keywords):
        if name == "onnxruntime":
            seen.append(os.environ.get("ORT_DISABLE_TELEMETRY"))
        return real_import(name, *arguments, **keywords)

    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")  # this process has imported it already
    monkeypatch.setattr(builtins, "__import__", watched_import)
    export_onnx(load_agent("ppo", EXPRESS), "model.onnx")
    assert (seen[0], "ORT_DISABLE_TELEMETRY" in os.environ) == ("1", False)


@pytest.mark.usefixtures("folder")
def test_a_learners_agent_is_exported_as_it_stands():
    agent, views = (
        train(EXPRESS, small(algorithm="dmc", inputs="summary"), "run").agent(),
        positions(EXPRESS),
    )
    export_onnx(agent, "dmc.onnx")
    assert np.array_equal(scores_of("dmc.onnx", *views.observe()).argmax(axis=1), agent.act(views))


@pytest.mark.usefixtures("folder")
def test_ones_own_network_with_a_history_and_the_encoder_is_exported():
    network = "examples.own.history_gru:HistoryGRU"
    agent = train(EXPRESS, small(steps=1, network=network, history="full"), "run").agent()
    main(["export", f"run,network={network}", "--table=express-2", "--onnx=own.onnx"])
    views = positions(EXPRESS)
    found = scores_of("own.onnx", *views.observe("full"))
    np.testing.assert_allclose(found, agent.network_scores(views), atol=1e-5)


NETWORKS = """
import torch

class Plain(torch.nn.Linear):
    def __init__(self, observation_size, num_actions):
        super().__init__(observation_size, num_actions)

    def forward(self, observations, masks):
        return super().forward(observations), observations

class Fickle(Plain):
    def forward(self, observations, masks):
        scores, _ = super().forward(observations, masks)
        return -scores if torch.compiler.is_exporting() else scores

class Branching(Plain):
    def forward(self, observations, masks):
        scores, _ = super().forward(observations, masks)
        return scores if int(observations.sum()) % 2 else -scores

class Conditional(Plain):
    def forward(self, observations, masks):
        scores, _ = super().forward(observations, masks)
        return torch.cond(masks.sum() > 0, lambda x: x * 2, lambda x: x - 1, (scores,))
"""


def export_own(name, *options):
    Path("nets.py").write_text(NETWORKS)
    train(EXPRESS, small(steps=1, network=f"nets:{name}"), "run")
    main(["export", f"run,network=nets:{name}", "--onnx=own.onnx", *options])


def test_of_several_outputs_the_scores_are_exported(folder, capfd):
    export_own("Plain")
    observations, masks = positions(EXPRESS, 1, 9).observe()
    assert np.array_equal(scores_of("own.onnx", observations, masks) > -1e9, masks)
    assert "torch" not in capfd.readouterr().err
    assert b".py" not in Path("own.onnx").read_bytes()


def test_the_branches_of_a_model_hold_no_path_and_no_source_line(folder):
    export_own("Conditional")
    assert "If" in [node.op_type for node in onnx.load("own.onnx").graph.node]
    model = Path("own.onnx").read_bytes()
    for private in (str(folder), sys.prefix, ".py", "lambda x", "nets"):
        assert private.encode() not in model


@pytest.mark.parametrize(
    ("name", "said"), [("Fickle", "does not score as"), ("Branching", r"nets.py, line 19")]
)
def test_a_model_that_would_be_wrong_is_not_written(name, said, folder, capfd):
    Path("own.onnx").write_text("earlier")
    with pytest.raises(SystemExit, match=said):
        export_own(name, "--overwrite")
    assert Path("own.onnx").read_text() == "earlier"
    assert "torch" not in capfd.readouterr().err


@pytest.mark.parametrize("agent", ["search", "champion", "counter", "ppo,noise=0.1"])
def test_what_is_no_network_is_pointed_to_bot(agent, folder):
    with pytest.raises(SystemExit, match="dominoes-rl bot"):
        main(["export", agent, "--onnx=model.onnx"])
    assert not list(folder.iterdir())


def test_without_the_extra_it_says_what_to_install(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(DominoesError, match=r"dominoes-rl\[onnx\]"):
        export_onnx(load_agent("ppo", EXPRESS), "model.onnx")


@pytest.fixture(scope="module")
def with_onnx_runtime_for_node(tmp_path_factory):
    if not (npm := shutil.which("npm")) and not os.environ.get("CI"):
        pytest.skip("needs Node")
    prefix = tmp_path_factory.mktemp("node")
    options = "--silent", "--no-package-lock", "--ignore-scripts", f"--prefix={prefix}"
    subprocess.run([npm, "install", *options, "onnxruntime-web@1"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODE_PATH", str(prefix / "node_modules"))
        yield


@pytest.mark.usefixtures("with_onnx_runtime_for_node")
def test_the_node_example_builds_the_observation_under_any_rules():
    batches = [positions(rules, 2, 100) for rules in MANY_RULES]
    code = """
    const positions = JSON.parse(require("node:fs").readFileSync(0));
    console.log(JSON.stringify(positions.map(require(process.argv[1]).observe)));
    """
    given = json.dumps([view.to_dict() for views in batches for view in views])
    built = subprocess.check_output(["node", "-e", code, JS_BOT], input=given, text=True)
    assert json.loads(built) == [row for views in batches for row in views.observe()[0].tolist()]


@pytest.mark.usefixtures("with_onnx_runtime_for_node")
def test_the_node_example_makes_generalists_moves(generalist):
    command, views = shlex.join(["node", str(JS_BOT), str(generalist)]), positions(FIVES)
    found = load_agent(f"program={command}", FIVES).act(views)
    assert np.array_equal(found, load_agent("generalist", FIVES).act(views))


@pytest.mark.usefixtures("with_onnx_runtime_for_node")
def test_the_node_example_refuses_rules_that_are_not_its_models(generalist):
    tables = FIVES.replace(target=50), FIVES.replace(all_pass=25), FIVES.replace(max_rounds=1)
    given = "".join(f"{json.dumps(positions(one, 1, 1)[0].to_dict())}\n" for one in tables)
    lines = subprocess.check_output(["node", JS_BOT, generalist], input=given, text=True)
    other_target, added_rule, single_round = map(json.loads, lines.splitlines())
    assert "(target=200, not 50)" in other_target["error"]
    assert "(all_pass=off, not 25)" in added_rule["error"]
    assert list(single_round) == ["move"]
