"""Every command, by job, with its examples. This is data, so that listing it loads nothing."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import NamedTuple

_WIDEST = 76

command_line: ContextVar[Sequence[str]] = ContextVar("command_line", default=())
"""The words after `contlab` of the command that is running."""


class Command(NamedTuple):
    name: str
    target: str
    """MODULE:FUNCTION in this package. The function's docstring is the command's own help."""
    summary: str
    examples: tuple[str, ...]
    """What follows `contlab`. The list of commands shows the first, so that one is short."""


def _command(target: str, summary: str, *examples: str) -> Command:
    return Command(examples[0].split()[0], target, summary, examples)


WAYS_IN = {
    "I have a training log": {
        "review train.log": "Say what went wrong, and what to try.",
        "run experiment.yaml": "Train again. Review drafts this file.",
        "continue latest --budget 8": "Find better settings, and test them.",
    },
    "I have an application or a model to evaluate": {
        "init": "Write eval.yaml for your CSV and app.",
        "compare eval.yaml": "Score it, with 95% intervals.",
        "failures latest": "See what it gets wrong, and why.",
    },
    "I want an agent to improve my training code": {
        "example research": "Copy a project to start from.",
        "research experiment.yaml --budget 8h --runtime claude": "Let it try changes.",
        "ledger experiment.yaml": "See which of its changes are real.",
    },
}

GROUPS = {
    "Start here": [
        _command("demo:demo", "Watch it work on real runs, with no key.", "demo", "demo --offline"),
        _command(
            "example:example",
            "Copy a small project into a new folder.",
            "example training",
            "example app my-app",
            "example",
        ),
        _command("serve:serve", "Do all this in a browser.", "serve", "serve --port 0 --no-open"),
        _command("doctor:doctor", "Say what is set up, and what is missing.", "doctor"),
    ],
    "Understand training runs": [
        _command(
            "review:review",
            "Say what happened, and what to try next.",
            "review train.log",
            "review outputs/run-3 --metric val_loss:min",
            'review latest --message "Why did it stop improving?"',
        ),
        _command(
            "training:import_",
            "Read training or evaluation logs as runs.",
            "import outputs",
            "import trainer_state.json --metric eval_loss:min",
            "import promptfoo-results.json",
        ),
        _command(
            "table:table",
            "Rank runs, and say which settings matter.",
            "table outputs",
            "table latest --metric val_acc:max --where optimizer=adamw",
        ),
        _command(
            "training:watch",
            "Follow a live log, and warn of trouble.",
            "watch train.log",
            "watch latest --notify ntfy://my-topic",
        ),
    ],
    "Train, and search for better settings": [
        _command(
            "training:run",
            "Start a training job, and record it.",
            "run -- python train.py",
            "run experiment.yaml --set lr=3e-4",
            "run experiment.yaml --detach --executor slurm",
        ),
        _command("training:logs", "Print a job's output.", "logs latest", "logs latest --follow"),
        _command("training:wait", "Wait for a job to end.", "wait latest"),
        _command("training:stop", "End a job, and keep its curve.", "stop latest"),
        _command(
            "follow_up:continue_",
            "Try better settings, and test the best.",
            "continue latest --budget 8",
            "continue latest --budget 2h --parallel 2 --yes",
        ),
        _command("lineage:lineage", "Show which runs came from which.", "lineage latest"),
    ],
    "Improve training code": [
        _command(
            "referee:try_",
            "Run your edit, and keep or drop it.",
            'try . -m "Wider layers"',
            'try experiment.yaml -m "Add warm-up" --patch warmup.diff',
            'try experiment.yaml -m "Lower rate" --set lr=1e-4',
        ),
        _command(
            "referee:confirm",
            "Test the kept changes on new seeds.",
            "confirm . --budget 20",
            "confirm experiment.yaml --budget 20 --branch better",
        ),
        _command(
            "referee:ledger",
            "List every change tried, and its verdict.",
            "ledger .",
            "ledger experiment.yaml --diffs",
        ),
        _command(
            "research:research",
            "Let an agent make and test the changes.",
            "research . --budget 8h",
            "research experiment.yaml --budget 8h --runtime claude --yes",
            'research . --budget 40,5usd --runtime codex --goal "Train faster"',
        ),
        _command(
            "research:approve",
            "Accept or reject an agent's next change.",
            "approve",
            'approve --reject --note "Leave the tokenizer alone"',
        ),
        _command(
            "research:instructions",
            "Teach your own coding agent to use `try`.",
            "instructions >> AGENTS.md",
        ),
    ],
    "Evaluate an application or models": [
        _command("init:init", "Write a first eval.yaml.", "init", "init questions.csv"),
        _command(
            "compare:compare",
            "Score models, and test their differences.",
            "compare eval.yaml",
            "compare questions.csv -m openai/gpt-4o-mini -m ollama/qwen3",
            "compare questions.csv -m app.py:answer --verifier qa",
            "compare preset:gsm8k -m openai/gpt-4o-mini --limit 200 --estimate",
        ),
        _command(
            "compare:resume",
            "Finish a stopped run, and retry errors.",
            "resume latest",
            "resume latest --max-cost 5",
        ),
        _command(
            "compare:rescore",
            "Score stored replies in another way.",
            "rescore latest --verifier qa",
            "rescore latest --judge openai/gpt-4o-mini --rubric correctness",
        ),
        _command(
            "vote:vote",
            "Pick the better reply, with names hidden.",
            "vote latest",
            "vote latest --judge openai/gpt-4o-mini",
            "vote latest --grade --sample 30",
        ),
        _command("doctor:models", "List providers and small open models.", "models"),
        _command("presets:presets", "List the benchmarks that are built in.", "presets"),
    ],
    "Understand an evaluation": [
        _command(
            "failures:failures",
            "List wrong replies, and what they share.",
            "failures latest",
            "failures latest --kind format --limit 50",
            "failures latest --item 17",
        ),
        _command(
            "diff:diff",
            "Show what changed between two runs.",
            "diff previous latest",
            "diff baseline.jsonl latest --metric all --format md",
        ),
        _command(
            "diff:gate",
            "Fail CI when a run has got worse.",
            "gate latest --baseline previous",
            "gate latest --min-accuracy 0.8",
            "gate eval.yaml --baseline baseline.jsonl --until-decided",
        ),
        _command(
            "cohort:annotate",
            "Relabel a failure, or add a note to it.",
            "annotate latest 17 --note Typo",
            'annotate latest 17 --kind bad_target --note "It should be 42"',
        ),
        _command(
            "cohort:cohort",
            "Save some failures, to try fixes on them.",
            "cohort save latest",
            "cohort save latest --kind format --name wordy",
            'cohort run wordy --system "Reply with the number only."',
        ),
    ],
    "Make and check test data": [
        _command(
            "check:check",
            "List every problem in a dataset.",
            "check questions.csv",
            "check eval.yaml",
        ),
        _command("check:verify", "Test a scoring rule on given replies.", "verify replies.jsonl"),
        _command(
            "generate:generate",
            "Write new problems with known answers.",
            "generate --list",
            "generate math.linear_equation -n 100 --out problems.jsonl",
        ),
        _command(
            "generate:template",
            "Check the templates that `generate` uses.",
            "template check",
            "template check templates/mine.yaml",
            "template schema verifier",
        ),
        _command(
            "study:study",
            "Compare models across languages.",
            "study mock",
            "study my-study.yaml --publish --out results",
            "study --list",
        ),
    ],
    "Tune prompts and serve models": [
        _command(
            "evolve:evolve",
            "Search for a better system prompt.",
            "evolve questions.csv -m ollama/qwen3 --reflector openai/gpt-4o "
            '--instruction "Be brief." --budget 600',
        ),
        _command(
            "vote:routing",
            "Label where a cheap model is good enough.",
            "routing latest --small ollama/qwen3 --large openai/gpt-4o",
        ),
        _command(
            "deploy:app",
            "Serve open models on your GPU server.",
            "deploy status",
            "deploy install me@gpu-box -m small=Qwen/Qwen3-4B",
            "deploy measure",
            "deploy start",
            "deploy health",
            "deploy benchmark --hourly-price 1.20",
            "deploy logs small",
            "deploy stop",
            "deploy remove small",
        ),
    ],
    "Browse, share and tidy runs": [
        _command(
            "runs:runs",
            "List runs, newest first.",
            "runs",
            "runs --kind training --status failed",
            "runs --trend eval.yaml",
        ),
        _command("show:show", "Show a run's report.", "show latest", "show latest --by topic"),
        _command(
            "export:export",
            "Write a report, or the results as data.",
            "export latest --out report.html",
            "export latest --format jsonl > baseline.jsonl",
        ),
        _command(
            "keeping:tag", "Tag a run.", "tag latest baseline", "tag latest baseline --remove"
        ),
        _command("keeping:rm", "Delete a run.", "rm latest"),
        _command("keeping:cache", "Forget the cached model replies.", "cache clear"),
        _command(
            "corpus:app",
            "Look up the rules and papers in reviews.",
            "corpus search overfitting",
            "corpus show latest",
            "corpus check",
        ),
        _command("serve:mcp", "Give your agent these tools, over MCP.", "mcp", "mcp --allow-run"),
    ],
}
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}


def examples(words: str) -> list[str]:
    """Whole command lines for a command, or for a subcommand such as `deploy start`."""
    lines = COMMANDS[words.split()[0]].examples
    return [f"contlab {line}" for line in lines if f"{line} ".startswith(f"{words} ")]


def folded(line: str) -> str:
    """A long example on two lines, so that it can still be pasted."""
    if len(line) <= _WIDEST:
        return line
    at = line.rindex(" --", 0, _WIDEST)
    return f"{line[:at]} \\\n     {line[at:]}"
