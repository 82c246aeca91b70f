"""The benchmark command runs and does its arithmetic right. Its timings are not judged here."""

import subprocess

import pytest

from benchmarks import __main__ as command
from benchmarks import compare, gpu
from benchmarks.timing import Effort, Rate


def test_chosen_sections_print_a_ratio_to_their_peer(capsys):
    command.main(["--quick", "open-spiel", "playouts"])
    lines = capsys.readouterr().out.splitlines()
    rows = [line.split("|") for line in lines if line.startswith("| `express")]
    assert [row[4].strip()[-1] for row in rows] == ["×", "×"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("pgz", "no section 'pgz'"),
        ("compare HEAD pgx", "no job 'pgx'"),
        ("compare no-such-commit", "no commit 'no-such-commit'"),
    ],
)
def test_an_unknown_name_is_refused(words, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        command.main(words.split())
    assert message in capsys.readouterr().err


def test_a_section_is_skipped_for_a_missing_peer_but_not_for_a_module_of_ours(monkeypatch, capsys):
    def needing(module):
        def section(effort):
            raise ModuleNotFoundError(module, name=module)

        return section

    sections = {"peer": needing("pgx"), "moved": needing("dominoes_agents.moved")}
    monkeypatch.setattr(command, "SECTIONS", sections)
    with pytest.raises(ModuleNotFoundError, match="moved"):
        command.main([])
    assert "Skipped: pgx" in capsys.readouterr().out


def test_the_gpu_benchmark_runs_on_the_emulated_one_and_fails_without_any(
    emulated_gpu, monkeypatch
):
    games, training, strength = gpu.tables(Effort(quick=True), "cpu")
    assert [len(table.rows) for table in (games, training, strength)] == [1, 6, 2]
    assert emulated_gpu
    monkeypatch.setattr(gpu.torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="no CUDA GPU"):
        command.main(["gpu"])


def test_a_ratio_compares_neighbouring_trials():
    assert Rate([3000, 4500, 9000]).times(Rate([2, 3, 1])) == "1,500×"


def test_a_commit_is_checked_out_as_it_was(tmp_path):
    def git(*words):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        subprocess.run(["git", *identity, *words], cwd=tmp_path, check=True, capture_output=True)

    git("init")
    for text in ("first", "second"):
        (tmp_path / "file").write_text(text)
        git("add", "file")
        git("commit", "-m", text)
    assert (compare.check_out("HEAD~1", tmp_path) / "file").read_text() == "first"
    assert (compare.check_out("HEAD", tmp_path) / "file").read_text() == "second"


def test_a_job_is_timed_on_both_sides(monkeypatch, capsys):
    monkeypatch.setattr(compare, "check_out", lambda commit: compare.HERE)
    command.main(["compare", "HEAD", "--quick", "env"])
    cells = [cell.strip() for cell in capsys.readouterr().out.splitlines()[-1].split("|")]
    assert (cells[1], cells[2], cells[5][-1]) == ("`env`", "decisions/s", "×")


def test_a_commit_without_the_packages_fails_and_is_not_timed_on_the_installed_ones(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(compare, "check_out", lambda commit: tmp_path)
    with pytest.raises(SystemExit, match="Some jobs failed"):
        command.main(["compare", "HEAD", "--quick", "env"])
