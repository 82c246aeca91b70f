"""An exported model is an agent, and any other ONNX file is refused."""

import copy
import hashlib
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from agent_helpers import some_views
from dominoes_agents import Mixture, load_agent
from dominoes_agents.cli import main
from dominoes_agents.learning import export_onnx, train
from dominoes_agents.networks.checkpoints import mismatch
from dominoes_env import ALL_TABLES, DominoesError
from training_helpers import small

EXPRESS = ALL_TABLES["express-2"]
STORED = Path(__file__).parents[2] / "stored"
SMALL = STORED / "model-1-history.onnx"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "model.onnx"
    export_onnx(load_agent("ppo", EXPRESS), path)
    return path.read_bytes()


@pytest.fixture(autouse=True)
def model(exported, folder):
    Path("model.onnx").write_bytes(exported)


@pytest.mark.parametrize("options", ["", ",greedy=false", ",threads=1", ",noise=0.2"])
def test_the_model_plays_as_its_agent_does(options):
    views = some_views(600)
    model, agent = (load_agent(name + options, EXPRESS, 1) for name in ("model.onnx", "ppo"))
    np.testing.assert_allclose(model.probabilities(views), agent.probabilities(views), atol=1e-4)
    assert np.array_equal(model.act(views), agent.act(views))
    assert model.act(views[:0]).shape == (0,)


def test_it_can_be_copied_mixed_and_searched_with():
    views, agent = some_views(8), load_agent("model.onnx", EXPRESS)
    assert np.array_equal(copy.deepcopy(agent).act(views), agent.act(views))
    for wrap in (lambda name: Mixture([name, "heavy"], rules=EXPRESS), "champion@2={}".format):
        one, two = (load_agent(wrap(name), EXPRESS, 0) for name in ("model.onnx", "ppo"))
        assert np.array_equal(one.act(views), two.act(views))


def test_action_values_keep_their_unit_and_cannot_be_sampled():
    agent, views = load_agent("dmc", EXPRESS), some_views()
    export_onnx(agent, "dmc.onnx")
    model = load_agent("dmc.onnx", EXPRESS)
    np.testing.assert_allclose(model.score(views), agent.score(views), atol=1e-5)
    assert model.value_name == agent.value_name
    with pytest.raises(DominoesError, match="no probabilities"):
        load_agent("dmc.onnx,greedy=false", EXPRESS)
    changed("dmc.onnx", lambda model: set_metadata(model, reward=None))
    assert load_agent("changed.onnx", EXPRESS).value_name == "action value"


def test_results_have_its_table_and_the_digest_of_its_file(exported):
    main(["arena", "model.onnx", "heavy", "--matches=4", "--json=r.json"])
    results = json.loads(Path("r.json").read_text())
    [[played]] = results["provenance"]["model.onnx"]
    assert played["weights"] == hashlib.sha256(exported).hexdigest()
    assert results["rules"] == EXPRESS.to_dict()


@pytest.mark.parametrize(
    "command",
    [
        "advise --agent model.onnx --hand 6-6 6-5 5-4 4-3 3-2 2-1 1-0 --leader 0",
        "collect model.onnx heavy --decisions 20 --out data.npz",
        "exploit model.onnx --method search --samples 2 --matches 2 --episode round",
        "exploit model.onnx --method exact --rule hand_size=2 --hands 1",
        f"arena {STORED / 'model-1.onnx'}+heavy tips --matches 4",
    ],
    ids=lambda command: command.split()[0],
)
def test_it_is_an_agent_on_every_command(command, capsys):
    main(command.split())
    assert ("draw-pairs" if "+" in command else "express-2") in capsys.readouterr().out


def test_bot_answers_with_its_move(monkeypatch, capsys):
    view = some_views(1)[0]
    line = io.BytesIO(json.dumps(view.to_dict()).encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(line))
    main(["bot", "model.onnx"])
    expected = load_agent("ppo", EXPRESS).choose(view)
    assert json.loads(capsys.readouterr().out)["move"] == str(expected)


def test_it_is_an_opponent_in_training_also_on_a_gpu(emulated_gpu):
    assert train(EXPRESS, small(steps=1, opponents=("model.onnx",)), "run").steps > 0


@pytest.mark.parametrize("table", ALL_TABLES)
def test_it_plays_the_rules_that_it_fits_and_says_what_it_was_made_for(table):
    rules = ALL_TABLES[table]
    if reason := mismatch(EXPRESS, rules):
        with pytest.raises(DominoesError, match=f"exported for express-2, not for .*: {reason}"):
            load_agent("model.onnx", rules)
    else:
        agent = load_agent("model.onnx", rules)
        assert len(agent.act(some_views(200, 12, rules))) == 200
        assert agent.trained_for == EXPRESS


def test_a_model_exported_for_other_rules_than_its_weights_is_never_without_a_note():
    other = EXPRESS.replace(hand_size=9)
    export_onnx(load_agent("ppo", other), "other.onnx")
    assert load_agent("other.onnx", other).trained_for == EXPRESS
    assert load_agent("other.onnx", EXPRESS).trained_for == other


@pytest.mark.parametrize(
    ("command", "refusal"),
    [
        ("arena model.onnx,device=cpu heavy", "on the CPU, so leave device out"),
        ("arena model.onnx heavy --json model.onnx --overwrite", "this command reads it"),
        ("export model.onnx --onnx again.onnx", "an ONNX model already"),
        ("train --start-from model.onnx --table express-2 --threads 1", "no weights to learn from"),
        (f"arena {SMALL} heavy --table draw-2", "the length of its history"),
    ],
)
def test_what_a_model_cannot_do_is_refused(command, refusal):
    with pytest.raises(SystemExit, match=refusal):
        main(command.split())


def set_metadata(model, **changes):
    entries = {entry.key: entry.value for entry in model.metadata_props} | changes
    helper.set_model_props(model, {key: text for key, text in entries.items() if text is not None})


def changed(path, change):
    model = onnx.load(path)
    set_metadata(model, sha256=None)
    change(model)
    Path("changed.onnx").write_bytes(model.SerializeToString())
    return "changed.onnx"


def point_at_a_file(tensor):
    Path("secret").write_bytes(tensor.raw_data)
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="secret")
    return tensor


def add_branch_that_reads_a_file(model):
    tensor = point_at_a_file(numpy_helper.from_array(np.zeros(1, np.float32)))
    branch = helper.make_graph([helper.make_node("Constant", [], ["x"], value=tensor)], "", [], [])
    model.graph.node.append(helper.make_node("If", ["c"], ["y"], then_branch=branch))


def fill_with_nan(model):
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT and tensor.dims:
            tensor.raw_data = np.full(tensor.dims, np.nan, np.float32).tobytes()


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        (lambda model: model.ClearField("metadata_props"), "does not say which rules"),
        (lambda model: set_metadata(model, format="2"), "format 2; this release reads 1"),
        (lambda model: set_metadata(model, env_version="7"), "environment v7"),
        (lambda model: set_metadata(model, rules=None), "damaged: 'rules' is missing"),
        (lambda model: set_metadata(model, rules="[" * 9999), "damaged: rules"),
        (lambda model: set_metadata(model, rules='{"players": 9}'), "damaged: .*players"),
        (lambda model: set_metadata(model, observation='{"history": false}'), "cannot run"),
        (lambda model: point_at_a_file(model.graph.initializer[0]), "in other files"),
        (add_branch_that_reads_a_file, "in other files"),
        (lambda model: setattr(model.graph.node[0], "domain", "com.microsoft"), "standard ones"),
        (lambda model: setattr(model.graph.node[0], "op_type", "Nothing"), "cannot run"),
        (fill_with_nan, "finite float32 score"),
    ],
)
def test_a_foreign_or_unsafe_model_is_refused(change, refusal, capfd):
    with pytest.raises(DominoesError, match=refusal):
        load_agent(changed(SMALL, change), EXPRESS)
    assert capfd.readouterr() == ("", "")


def test_a_damaged_file_is_refused(exported):
    random = np.random.default_rng(0)
    places = [*random.integers(len(exported), size=40), *range(len(exported) - 64, len(exported))]
    damaged = [b"", b"text", exported[:5000]]
    for place in places:
        damaged.append(exported[:place] + bytes([exported[place] ^ 0x81]) + exported[place + 1 :])
    for content in damaged:
        Path("bad.onnx").write_bytes(content)
        with pytest.raises(DominoesError, match=r"bad\.onnx"):
            load_agent("bad.onnx", EXPRESS)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(SystemExit, match=r"dominoes-rl\[onnx\]"):
        main(["arena", "model.onnx", "heavy"])


def test_it_plays_without_torch_and_other_agents_play_without_onnx():
    code = """
import sys
from dominoes_agents import load_agent
load_agent("ppo", "express-2")
assert not {"onnx", "onnxruntime"} & sys.modules.keys()
load_agent("model.onnx", "express-2")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
