"""Put one version of a line's code in a trial's folder, and say what each step may reach."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from contlab import confinement, settings
from contlab.agent.referee.layout import Layout
from contlab.agent.referee.project import git_folders
from contlab.agent.referee.repository import Repository
from contlab.agent.referee.start import Start, words_of
from contlab.confinement import programs
from contlab.errors import InputError
from contlab.execution.jobs import Bounds, Job, Step
from contlab.execution.snapshots import hashes_of, looks_like_code
from contlab.system import paths
from contlab.training.experiment import Experiment
from contlab.training.trials.scoring import EVALUATE, HOLDOUT

_KEYS_AT_HOME = (
    *(".ssh", ".aws", ".netrc", ".gnupg", ".config", ".docker", ".kaggle", ".git-credentials"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".codex", ".claude"),
)


def unconfined_because(experiment: Experiment) -> str | None:
    """Why edited code would run unconfined. InputError unless the user has allowed that."""
    if experiment.executor == "ray":
        why = "Edited code cannot be confined on a Ray cluster"
    elif experiment.executor == "local" and not confinement.in_force():
        why = f"This system cannot confine edited code ({confinement.problems().rstrip('.')})"
    else:
        return None
    why += ", so it can read and change your files, the hidden ones too, and use the network."
    if not confinement.is_unconfined_allowed():
        raise InputError(
            f"{why} Run it on Linux with bubblewrap or Landlock, or add --allow-unconfined-code "
            "if you accept that."
        )
    return why


@dataclass(frozen=True)
class Version:
    """A tree of a line, as `launch` takes it."""

    repository: Repository
    start: Start
    layout: Layout
    tree: str
    diff: str
    with_holdout: bool = False

    @property
    def hash(self) -> str:
        return self.tree[:32]

    def files(self, cwd: Path) -> dict[str, str]:
        layout = self.layout
        code = (name for name in self._files if looks_like_code(Path(name)) or layout.matches(name))
        return hashes_of(cwd, sorted(layout.shown(name) for name in code if name != layout.file))

    def steps(self, job: Job, experiment: Experiment) -> list[Step]:
        first = self._step(job, experiment, "", experiment.command, None)
        later = {EVALUATE: experiment.evaluate, HOLDOUT: experiment.holdout * self.with_holdout}
        return [first, *(self._step(job, experiment, n, c, first) for n, c in later.items() if c)]

    def _step(
        self, job: Job, experiment: Experiment, name: str, command: list[str], first: Step | None
    ) -> Step:
        """Each step has a copy to itself, which no earlier step can reach."""
        layout, run_dir = self.layout, job.folder / "run"
        place = job.copy_for(name) if first else job.folder / "code"
        self._fill(place, with_hidden=name == HOLDOUT)
        above = [each for each in layout.folder.parents if each.is_relative_to(layout.top)]
        installed = programs.installations(command, [layout.folder, *above])
        imports = programs.import_paths(installed)
        own = [path for path in imports if path.is_relative_to(layout.top)]
        own = [path for path in own if not any(map(path.is_relative_to, installed))]
        env = {"PYTHONDONTWRITEBYTECODE": "1"}
        if own:  # or it would import the working folder's code
            given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
            rest = [
                each
                for each in given
                if not Path(each).is_absolute() or Path(each).resolve() not in own
            ]
            env["PYTHONPATH"] = os.pathsep.join(
                [*(str(place / layout.name(p)) for p in own), *rest]
            )
        for folder in reversed([layout.folder, *above]):
            if (folder / ".venv").is_dir() and "UV_PROJECT_ENVIRONMENT" not in os.environ:
                env["UV_PROJECT_ENVIRONMENT"] = str(folder / ".venv")
        readable = [
            *installed,
            *(path for path in imports if path not in own),
            *self._data(experiment, command),
            *(layout.closed if name == HOLDOUT else ()),
        ]
        method = confinement.in_force() if experiment.executor == "local" else None
        log = experiment.log_path(place / self.start.folder, run_dir)
        bounds = Bounds(
            readable=list(dict.fromkeys(map(str, readable))),
            writable=[str(place), str(run_dir)],
            closed=list(map(str, [*self._private, *(() if name == HOLDOUT else layout.closed)])),
            results=[str(run_dir), *[str(log)] * log.is_relative_to(place)],
            method=method.name if method else None,
            optional=confinement.is_unconfined_allowed(),
        )
        words = [self._in_copy(word, place) for word in experiment.arguments(run_dir, command)]
        is_told = any("{run_dir}" in word for word in command)
        outputs = first.cwd if first and not is_told else None
        return Step(name, words, str(place / self.start.folder), env, bounds, outputs)

    def _data(self, experiment: Experiment, command: list[str]) -> list[Path]:
        """What is linked or declared, and what the command names outside the copy."""
        layout = self.layout
        wide = {*layout.top.parents, *Path(os.path.expanduser("~/x")).parents}  # noqa: PTH111
        named = [
            path
            for path in words_of(experiment, command)
            if not (path in wide or path.is_relative_to(layout.top)) and os.path.exists(path)  # noqa: PTH110
        ]
        linked = [layout.top / name for name in self.start.links]
        return [*linked, *layout.data, *map(Path, self.start.targets), *named]

    @cached_property
    def _private(self) -> list[Path]:
        """Closed even inside a data folder. Git's objects hold the hidden files too."""
        layout, user = self.layout, Path(os.path.expanduser("~"))  # noqa: PTH111
        folders = [layout.folder, *layout.data, *(path.parent for path in layout.hidden[:20])]
        keys = [each / ".env" for folder in folders for each in (folder, *folder.parents)]
        keys += [user / name for name in _KEYS_AT_HOME]
        keys += [Path(os.environ.get("HF_HOME", user), name) for name in ("token", "stored_tokens")]
        found = [*git_folders(dict.fromkeys(folders)), *keys]
        lab = settings.home().resolve()
        found = [path for path in dict.fromkeys(found) if os.path.exists(path)]  # noqa: PTH110
        return [lab, *(path for path in found if not (path / "pyvenv.cfg").exists())]

    def _in_copy(self, word: str, place: Path) -> str:
        """A full path to one of the line's files must mean the copy's."""
        flag, equals, path = word.rpartition("=")
        is_ours = Path(path).is_absolute() and self.layout.name(Path(path)) in self._files
        return f"{flag}{equals}{place / self.layout.name(Path(path))}" if is_ours else word

    @cached_property
    def _files(self) -> set[str]:
        return set(self.repository.files(self.tree))

    def _fill(self, place: Path, *, with_hidden: bool) -> None:
        layout = self.layout
        self.repository.check_out(self.tree, place)
        for name in (self.start.folder, *self.start.folders):
            if not os.path.lexists(place / name):
                (place / name).mkdir(parents=True)
        hidden = [path for path in layout.hidden if path.is_relative_to(layout.top)]
        ways = {parent for path in layout.hidden for parent in path.parents}
        waiting = [layout.top / name for name in self.start.links] + hidden * with_hidden
        for path in waiting:
            link = place / (name := layout.name(path))
            is_code = name in self._files or (path.is_file() and name in self._at_start)
            if is_code or paths.is_link(link) or (layout.is_hidden(path) and not with_hidden):
                continue
            link.parent.mkdir(parents=True, exist_ok=True)
            # A folder that holds something hidden or edited is linked entry by entry.
            if link.is_dir() or not ways.isdisjoint((path, path.resolve())):
                link.mkdir(exist_ok=True)
                waiting += sorted(path.iterdir()) if path.is_dir() else []
            elif not os.path.lexists(link) and link.parent.resolve().is_relative_to(
                place.resolve()
            ):
                paths.link(link, path.resolve())

    @cached_property
    def _at_start(self) -> set[str]:
        return set(self.repository.files(self.start.tree))
