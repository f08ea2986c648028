"""Run the Snakefile for the command line: a progress bar here, Snakemake's own words in `logs/`."""

import io
import os
import re
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TextIO

import psutil
from tqdm import tqdm

from atlasfuse.bundle import ROOT
from atlasfuse.errors import InputError
from atlasfuse.evaluate.tsv import read_rows
from atlasfuse.files.store import write_json
from atlasfuse.pipeline import lock
from atlasfuse.pipeline.plan import Plan
from atlasfuse.pipeline.results import Results
from atlasfuse.settings import Settings


def launch(
    config: Settings, output: Path, goal: str, cores: int | None, profile: str | None, dry_run: bool
) -> int:
    """Returns the exit status: 1 if anything failed or was left out."""
    cores = cores or len(getattr(psutil.Process(), "cpu_affinity", list)()) or os.cpu_count() or 1
    arguments = [goal, "--snakefile", str(ROOT / "Snakefile"), "--cores", str(cores)]
    if profile:
        ours = ROOT / "profiles" / profile
        folder = ours if ours.is_dir() and not Path(profile).is_dir() else Path(profile).absolute()
        if not folder.is_dir():
            raise InputError(f"{profile} is not a profile's folder.")
        arguments += ["--profile", str(folder)]
    lock.hold(output)
    # Inside the folder, so that no path of the user's is ever part of a rule's pattern.
    config = {**config, "output": "."}
    with chdir(output):
        early_problems = Results(Plan(config, [goal], cores)).problems
        _report(early_problems)
        write_json("work/config.json", config)
        arguments += ["--configfile", str(Path("work/config.json").absolute())]
        if dry_run:
            return _snakemake([*arguments, "--dry-run", "--quiet", "rules"]) or bool(early_problems)
        Path("logs").mkdir(exist_ok=True)
        with (
            Path("logs/snakemake.log").open("w", encoding="utf-8", buffering=1) as log,
            _Progress(log) as progress,
            redirect_stdout(progress),
            redirect_stderr(progress),
        ):
            status = _snakemake(arguments)
    if status:
        _report([f"The job behind {output / file} failed." for file in progress.failed_logs])
        _report([f"The run did not finish: see {output / 'logs' / 'snakemake.log'}."])
        return 1
    return _summarize(output, goal, early_problems)


def _snakemake(arguments: list[str]) -> int:
    from snakemake.cli import args_to_api, parse_args

    parser, parsed = parse_args(arguments)
    return 0 if args_to_api(parsed, parser) else 1


def _summarize(output: Path, goal: str, reported: list[str]) -> int:
    if goal == "library":
        print((output / "tables" / "library.txt").read_text(encoding="utf-8"), end="")
        print(f"The library is in {output}.")
        return 0
    problems = [row["problem"] for row in read_rows(output / "tables" / "problems.tsv")]
    _report([problem for problem in problems if problem not in reported])
    print((output / "tables" / "summary.txt").read_text(encoding="utf-8"), end="")
    print(f"Open {output / 'report.html'}")
    return 1 if problems else 0


def _report(problems: list[str]) -> None:
    for problem in problems:
        print(f"Error: {problem}", file=sys.stderr)


class _Progress(io.StringIO):
    """Stands in for the terminal: passes Snakemake's text to the log, and follows its count."""

    def __init__(self, log: TextIO) -> None:
        super().__init__()
        self._log, self._terminal = log, sys.stderr
        self._bar: tqdm | None = None
        self.failed_logs: dict[str, None] = {}

    def write(self, text: str) -> int:
        if total := re.search(r"^total +(\d+)$", text, re.MULTILINE):
            self._bar = self._bar or tqdm(
                total=int(total[1]), unit="job", file=self._terminal, smoothing=0.05, disable=None
            )
        if self._bar and (done := re.search(r"^(\d+) of \d+ steps", text, re.MULTILINE)):
            self._bar.update(int(done[1]) - self._bar.n)
        self.failed_logs.update(dict.fromkeys(re.findall(r"log: (.+) \(check log file", text)))
        return self._log.write(text)

    def close(self) -> None:
        if self._bar:
            self._bar.close()
        super().close()
