"""What a notebook shows for our objects."""

import io
import re
import shlex
from html import unescape
from pathlib import Path

import nbformat
import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from nbclient import NotebookClient
from PIL import Image

from dominoes_agents.arena import run_arena, run_experiment
from dominoes_agents.arena.standings import tell_standings
from dominoes_agents.cli import main
from dominoes_agents.cli.display import print_blocks
from dominoes_agents.exploit import exact_exploitability
from dominoes_env import ALL_TABLES, SOLVED_TABLES, Game, sample_games
from dominoes_env.render import Renderer
from helpers import play_randomly

TUTORIAL = Path(__file__).parents[2] / "examples" / "tutorial.ipynb"
LABEL = "<img src=x>$a$"


def shown(thing, kind: str):
    return DisplayFormatter().format(thing)[0][kind]


def pixels(thing) -> np.ndarray:
    return np.array(Image.open(io.BytesIO(shown(thing, "image/png"))))


@pytest.mark.parametrize("table", ["fives-3", "cuban-pairs"])
def test_a_game_a_round_and_a_view_draw_themselves(table):
    game = play_randomly(Game(ALL_TABLES[table], 2), 6)
    for thing, seat in ((game, None), (game.round, None), (game.view(1), 1)):
        assert np.array_equal(pixels(thing), Renderer(game.rules, "rgb_array", seat).render(game))
    (twin,) = sample_games(game.view(1), seed=0)
    assert np.array_equal(pixels(game.view(1)), pixels(twin.view(1)))
    assert not np.array_equal(pixels(game), pixels(twin))


def words_in(html: str) -> list[str]:
    return unescape(re.sub("<[^>]*>", " ", html)).split()


def test_standings_and_experiments_show_the_commands_words_and_labels_stay_text(capsys):
    entries = {LABEL: ["counter", "tips"], "heavy": "heavy", "random": "random"}
    one = run_arena(entries, ALL_TABLES["express-2"], 20)
    several = run_experiment(entries, ["draw-2", "latin-pairs"], 20, cross_play=True)
    for thing, tables in ((one, [one]), (several, several)):
        print_blocks(tell_standings(tables))
        printed = capsys.readouterr().out.replace("─", "").split()
        html = shown(thing, "text/html")
        assert words_in(html)[-len(printed) :] == printed
        assert LABEL in " ".join(words_in(html))
        assert ("<img" in html, "mathjax_ignore" in html) == (False, True)
        assert ("marks the leader" in html) == (thing is several)


def test_exploitability_shows_its_figure_and_the_worst_mistakes():
    result = exact_exploitability(f"heavy,label={LABEL}", SOLVED_TABLES["express-tiny"])
    html = shown(result, "text/html")
    assert f"{LABEL} gains {result.describe()}" in " ".join(words_in(html))
    assert ("<img" in html, html.count("<tr>") - 1) == (False, len(result.mistakes))


def test_the_tutorial_runs_and_shows_pictures_and_tables(tmp_path, monkeypatch, capsys):
    notebook = nbformat.read(TUTORIAL, as_version=4)
    parameters, *cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    assert not any(cell.outputs for cell in cells), "store the notebook without its outputs"
    parameters.source = "MINUTES, MATCHES = 0.02, 20"
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in cells for output in cell.outputs]
    bars = [one.data["text/plain"] for one in outputs if one.output_type == "display_data"]
    assert ["100%" in bar for bar in bars] == [True, True]
    results = [one.data for one in outputs if one.output_type == "execute_result"]
    kinds = [kind for data in results for kind in data if kind != "text/plain"]
    assert kinds == ["image/png"] * 4 + ["text/html"] * 2 + ["image/png"]
    # A terminal does not start in the notebook's folder, so the command must work from any other.
    _, *command = shlex.split(cells[-1].outputs[0].text)
    monkeypatch.setattr("sys.stdin", io.StringIO("quit\n"))
    main([*command, "--terminal"])
    assert "Express to 100" in capsys.readouterr().out


def test_the_tutorial_links_to_no_file_since_jupyter_serves_only_its_own_folder():
    cells = nbformat.read(TUTORIAL, as_version=4).cells
    text = "".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert re.findall(r"\]\((?!https:).*?\)", text) == []
