"""Trains several algorithms on a solved table, and compares what a best response gains on them.

Each tries three values of its main setting on a seed of its own. The best is then trained on three
other seeds. All runs have the same number of decisions. Run it again to go on where it stopped.
A result is used again only while the source code that gave it is unchanged.
"""

import argparse
import inspect
import json
import re
import sys
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from benchmarks.solving import BOTS
from benchmarks.sources import digest_of_sources
from benchmarks.table import Table
from dominoes_agents import load_agent
from dominoes_agents.learning import Config, train
from dominoes_agents.learning.config import ALGORITHMS
from dominoes_agents.learning.config_file import find_config, read_config
from dominoes_agents.solving import PublicTree, solve
from dominoes_agents.support.plots import COLOURS, as_label, new_plots
from dominoes_agents.support.run_files import CHECKPOINT_FILE
from dominoes_agents.support.user_code import import_code
from dominoes_env import SOLVED_TABLES, DominoesError
from dominoes_env.files import write_file

USUAL = {
    "PPO": "ppo,entropy=0.017/0.05/0.15",
    "textbook PPO": "ppo-textbook,learning_rate=0.001/0.003/0.009",
    "playouts": "playouts,learning_rate=0.0057/0.017/0.051",
    "DMC": "dmc,epsilon=0.1/0.3/0.9",
    "mirror descent": "examples.own.mirror_descent:iterations,magnet=0.033/0.1/0.3",
    "NFSP": "examples.own.fictitious_play:iterations,anticipation=0.1/0.3/0.9",
    "PSRO": "examples.own.response_oracles:generations,count=4/8/16",
}
SEEDS, TUNING_SEED = (1, 2, 3), 0
_DEFAULT_SEARCH = "learning_rate=0.0057/0.017/0.051"
_POINTS = 4
_SET_BY_THE_STUDY = "seed", "steps", "minutes", "threads", "evaluations"

Curve = list[dict[str, float]]
"""`steps`, and the exploitability of the policy as it is `sampled` and when it is `greedy`."""


@dataclass(frozen=True)
class Contender:
    label: str
    algorithm: str
    setting: str
    values: tuple[float, ...]
    source: str
    """A digest of its code, as that was when it was imported."""
    config: dict[str, Any]
    """The settings of the config that named it, if one did."""

    @classmethod
    def read(cls, label: str, text: str) -> "Contender":
        algorithm, _, search = text.partition(",")
        found = re.fullmatch(r"(\w+)=([^/]+)/([^/]+)/([^/]+)", search or _DEFAULT_SEARCH)
        try:
            setting, *values = found.groups() if found else ()
            numbers = tuple(map(json.loads, values))
        except ValueError:
            raise DominoesError(f"write {algorithm},SETTING=A/B/C with three numbers") from None
        if setting in _SET_BY_THE_STUDY:
            raise DominoesError(
                f"{setting} is the same for every algorithm; search another setting"
            )
        config: dict[str, Any] = {}
        if algorithm not in ALGORITHMS and ":" not in algorithm:
            stored = read_config(find_config(algorithm)).settings
            config = {name: one for name, one in stored.items() if name not in _SET_BY_THE_STUDY}
            algorithm = Config(**config).algorithm
        path = ALGORITHMS.get(algorithm, algorithm)
        import_code(path)
        source = digest_of_sources(path.split(":")[0])
        if config:
            source += f"-{zlib.crc32(repr(config).encode()):08x}"
        contender = cls(label, algorithm, setting, numbers, source, config)
        if setting not in (*contender.options, *(one.name for one in fields(Config))):
            raise DominoesError(f"{setting} is no option of {algorithm}, nor a setting of train")
        return contender

    @property
    def code(self) -> Callable[..., Any]:
        return import_code(ALGORITHMS.get(self.algorithm, self.algorithm))

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.code).parameters)


@dataclass(frozen=True)
class Study:
    tree: PublicTree
    steps: int
    folder: Path

    def remembered(self, name: str, work: Callable[[], Any]) -> Any:
        path = self.folder / f"{name}.json"
        if not path.exists():
            print(name, file=sys.stderr, flush=True)
            write_file(path, json.dumps(work()))
        return json.loads(path.read_text())

    def curve(self, contender: Contender, value: float, seed: int) -> Curve:
        words = re.sub(r"[^\w.=]", "-", f"{contender.algorithm} {contender.setting}={value}")
        name = f"{words}-seed-{seed}-{contender.source}"
        points = 1 if seed == TUNING_SEED else _POINTS
        run = self._grow if "folder" in contender.options else self._train
        settings = {contender.setting: value, "seed": seed, "threads": self.tree.threads}
        return self.remembered(name, lambda: run(contender, settings, points, self.folder / name))

    def _train(self, contender: Contender, settings: dict, points: int, out: Path) -> Curve:
        own = {name: settings.pop(name) for name in settings.keys() & contender.options}
        config = Config(**contender.config | {"algorithm": contender.algorithm}).updated(
            algorithm_options=contender.config.get("algorithm_options", {}) | own,
            episode="round",
            reward="points",
            steps=self.steps,
            evaluate=("exploitability",),
            evaluations=points,
            **settings,
        )
        learner = train(self.tree.rules, config, out, resume=(out / CHECKPOINT_FILE).exists())
        return [{"steps": one["steps"], **one["exploitability"]} for one in learner.curve]

    def _grow(self, contender: Contender, settings: dict, points: int, out: Path) -> Curve:
        """A population, which a function like `response_oracles.generations` trains."""
        count = settings.get("count", contender.options["count"].default)
        curve = []
        with tempfile.TemporaryDirectory(dir=self.folder) as runs:
            grown = contender.code(self.tree.rules, runs, steps=self.steps // count, **settings)
            for done, (steps, agent) in enumerate(grown, 1):
                if done * points // count > (done - 1) * points // count:
                    curve.append({"steps": steps, "sampled": self.tree.exploitability(agent)})
        return curve

    def lines(self) -> dict[str, float]:
        rules = self.tree.rules
        gains = {bot: self.tree.exploitability(load_agent(bot, rules)) for bot in BOTS}
        return gains | {"equilibrium": solve(rules, threads=self.tree.threads).exploitability}


@dataclass(frozen=True)
class Outcome:
    contender: Contender
    tried: dict[float, float]
    curves: list[Curve]

    @classmethod
    def of(cls, study: Study, contender: Contender) -> "Outcome":
        trials = {value: study.curve(contender, value, TUNING_SEED) for value in contender.values}
        tried = {value: curve[-1]["sampled"] for value, curve in trials.items()}
        best = min(tried, key=tried.__getitem__)
        return cls(contender, tried, [study.curve(contender, best, seed) for seed in SEEDS])

    def final(self, key: str) -> str:
        """The mean over the seeds, with Student's 95% interval."""
        if key not in self.curves[0][-1]:
            return ""
        last = np.array([curve[-1][key] for curve in self.curves])
        margin = special.stdtrit(len(last) - 1, 0.975) * last.std(ddof=1) / np.sqrt(len(last))
        return f"{last.mean():.3f} ± {margin:.3f}"


def tabulate(outcomes: list[Outcome], lines: dict[str, float]) -> Table:
    table = Table(["agent", "exploitability", "greedy", "decisions", "setting", "its search"])
    for one in outcomes:
        chosen = f"`{one.contender.setting}={min(one.tried, key=one.tried.__getitem__)}`"
        search = ", ".join(f"{value}: {gain:.3f}" for value, gain in one.tried.items())
        steps = np.mean([curve[-1]["steps"] for curve in one.curves])
        label = one.contender.label
        table.add(label, one.final("sampled"), one.final("greedy"), steps, chosen, search)
    for name, gain in lines.items():
        table.add(f"`{name}`" if name in BOTS else name, f"{gain:.3f}", "", "", "", "")
    return table


def plot(outcomes: list[Outcome], lines: dict[str, float], title: str, path: Path) -> None:
    figure, [axes] = new_plots(4.6, 1)
    for index, one in enumerate(outcomes):
        steps = np.array([point["steps"] for point in one.curves[0]]) / 1e6
        gains = np.array(
            [
                np.interp(steps, *np.array([(p["steps"] / 1e6, p["sampled"]) for p in curve]).T)
                for curve in one.curves
            ]
        )
        colour, label = COLOURS[index % len(COLOURS)], as_label(one.contender.label)
        axes.plot(steps, gains.mean(axis=0), "o-", color=colour, markersize=3, label=label)
        axes.fill_between(
            steps, gains.min(axis=0), gains.max(axis=0), color=colour, alpha=0.15, lw=0
        )
    for name, gain in lines.items():
        axes.axhline(gain, color="#777777", linestyle="--", linewidth=0.8)
        axes.text(1.01, gain, name, va="center", transform=axes.get_yaxis_transform())
    axes.set_yscale("symlog", linthresh=0.1, linscale=0.3)
    ticks = [0, 0.1, 0.2, 0.5, 1, 2]
    axes.set_yticks(ticks, map(str, ticks))
    axes.set(title=title, xlabel="millions of decisions", ylabel="exploitability, points a round")
    axes.set(xlim=(0, None), ylim=(-0.01, 1.15 * max(lines.values())))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=130)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.algorithms", description=__doc__)
    parser.add_argument(
        "own",
        nargs="*",
        metavar="ALGORITHM",
        help="one of yours, as module:function,SETTING=A/B/C, or a config in its place. SETTING is "
        "its own option or one of train's; without it, the learning rate is searched",
    )
    parser.add_argument("--beside", nargs="*", choices=USUAL, default=USUAL, help="default: all")
    parser.add_argument("--table", choices=SOLVED_TABLES, default="express-small")
    parser.add_argument("--steps", type=int, default=2**20, help="decisions in each run")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("runs/algorithms"))
    given = parser.parse_args(arguments)
    named = {label: USUAL[label] for label in given.beside} | {text: text for text in given.own}
    try:
        contenders = [Contender.read(label, text) for label, text in named.items()]
        ours = digest_of_sources()
        folder = given.out / f"{given.table}-{given.steps}"
        folder.mkdir(parents=True, exist_ok=True)
        study = Study(PublicTree(SOLVED_TABLES[given.table], given.threads), given.steps, folder)
        outcomes = [Outcome.of(study, contender) for contender in contenders]
        lines = study.remembered(f"lines-{ours}", study.lines)
    except (DominoesError, OSError) as error:
        sys.exit(f"{parser.prog}: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from here.")
    table = tabulate(outcomes, lines)
    write_file(folder / "table.md", f"{table}\n")
    title = f"{given.table}: the mean and the range of {len(SEEDS)} seeds"
    plot(outcomes, lines, title, folder / "plot.png")
    print(f"{table}\n\nThe plot is {folder / 'plot.png'}.")


if __name__ == "__main__":
    main()
