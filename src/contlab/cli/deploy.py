"""`deploy` and its steps."""

from typing import Annotated

from cyclopts import App, Parameter
from rich.text import Text

from contlab.analyze.wording import dollars
from contlab.cli.flags import flattened
from contlab.cli.output import Json, confirm, emit, open_lab, print_again, print_next
from contlab.deploy import deploying, slots
from contlab.deploy.benchmark import Sweep
from contlab.deploy.errors import UnknownHostError
from contlab.deploy.records import Slot
from contlab.deploy.setup import Setup
from contlab.deploy.slots import HostStatus
from contlab.terminal import out, plain, print_line, print_prose, print_table, print_title

app = App(
    name="deploy",
    help="Serve open models from your own host, over SSH. Each served model is a slot, which other "
    "commands can ask as slot/NAME. The steps are install, measure and start.",
)

Names = Annotated[str, Parameter(help="The names of served models. [default: all that apply]")]
DryRun = Annotated[bool, Parameter(help="Print the remote commands, and connect to nothing.")]
Timeout = Annotated[
    float | None, Parameter(help="Seconds that loading a model may take. [default: 1800]")
]
_NEXT = {
    "install": ("Download the weights, and measure their memory", "measure"),
    "measure": ("Start them", "start"),
    "health": ("Measure speed and cost", "benchmark"),
    "stop": ("Start again", "start"),
}


@app.command(sort_key=0)
@flattened()
def install(options: Setup, *, dry_run: DryRun = False, json: Json = False) -> int:
    """Install vLLM or llama.cpp on a host, with a slot for each model. It starts nothing."""
    if dry_run:
        return _dry_run(options, (), json)
    with open_lab() as store:
        try:
            report = deploying.install(store, options)
        except UnknownHostError as error:
            key = error.fingerprint
            if options.trust or not confirm(f"A new host. Its key is {key}. Trust it?"):
                raise
            report = deploying.install(store, options.model_copy(update={"trust": key}))
    emit(report, json, render)
    return 0


@app.command(sort_key=1)
def measure(
    *slot: Names, timeout: Timeout = None, dry_run: DryRun = False, json: Json = False
) -> int:
    """Download the weights, and load each model once to measure the memory that it needs."""
    return _step("measure", slot, dry_run, json, timeout=timeout)


@app.command(sort_key=2)
def start(
    *slot: Names, timeout: Timeout = None, dry_run: DryRun = False, json: Json = False
) -> int:
    """Start the models that have been measured, and wait until each answers."""
    return _step("start", slot, dry_run, json, timeout=timeout)


@app.command(sort_key=3)
def health(*slot: Names, dry_run: DryRun = False, json: Json = False) -> int:
    """Check that each slot serves its own weights, and answers."""
    return _step("health", slot, dry_run, json)


@app.command(sort_key=4)
@flattened()
def benchmark(options: Sweep, *slot: Names, dry_run: DryRun = False, json: Json = False) -> int:
    """Measure each slot's speed, and from that its cost."""
    return _step("benchmark", slot, dry_run, json, sweep=options)


@app.command(sort_key=5)
def status(*, json: Json = False) -> None:
    """Show the host's memory, and what each slot is doing."""
    emit(slots.status(), json, _render_status)


@app.command(sort_key=6)
def logs(slot: str, /, *, lines: int = 100, json: Json = False) -> None:
    """Print the end of a slot's log.

    Args:
        slot: Its name.
        lines: How many.
    """
    log = slots.logs(slot, lines)
    emit({"log": log}, json, lambda _: out.print(plain(log), soft_wrap=True, end=""))


@app.command(sort_key=7)
def stop(*slot: Names, dry_run: DryRun = False, json: Json = False) -> int:
    """Stop slots, and confirm that their processes have ended."""
    return _step("stop", slot, dry_run, json)


@app.command(sort_key=8)
def remove(*slot: str, dry_run: DryRun = False, json: Json = False) -> int:
    """Stop these slots and forget them. Their weights stay on the host.

    Args:
        slot: One or more names.
    """
    return _step("remove", slot, dry_run, json)


def _step(
    step: deploying.Step,
    names: tuple[str, ...],
    dry_run: bool,
    json: bool,
    timeout: float | None = None,
    sweep: Sweep | None = None,
) -> int:
    if dry_run:
        return _dry_run(step, names, json)
    with open_lab() as store:
        report = deploying.perform(store, step, list(names), timeout=timeout, sweep=sweep)
    emit(report, json, render)
    return 0 if report.ok else 1


def _dry_run(step: deploying.Step | Setup, names: tuple[str, ...], json: bool) -> int:
    with open_lab() as store:
        emit(deploying.dry_run(store, step, list(names)), json, _render_dry_run)
    return 0


def render(report: deploying.StepReport) -> None:
    print_title(f"{report.step.capitalize()} on {report.host}", aside=report.run_id or "")
    for each in report.outcomes:
        mark = ("✓ ", "green") if each.ok else ("✗ ", "red")
        out.print(Text.assemble(mark, (f"{each.slot.name}: ", "bold"), plain(each.message)))
    good = [each.slot for each in report.outcomes if each.ok]
    if good and report.step == "measure":
        _print_memory(good)
    if good and report.step == "benchmark":
        _print_speed(good)
    out.print()
    if good and report.step in ("start", "benchmark"):
        print_next("Evaluate it", "compare", "builtin:demo", "-m", f"slot/{good[0].name}")
    else:
        purpose, step = _NEXT[report.step] if good and report.step in _NEXT else ("Look", "status")
        print_next(purpose, "deploy", step)


def _render_status(status: HostStatus) -> None:
    deployment, facts = status.deployment, status.facts
    supervisor = "our own supervisor" if facts.supervisor == "own" else "systemd"
    print_prose(deployment.address, "bold")
    print_prose(f"{deployment.engine} {facts.engine_version}, under {supervisor}")
    for device in [*facts.gpus, facts.memory]:
        label = device.name if device is facts.memory else f"GPU {device.id}, {device.name}"
        print_prose(f"{label}: {device.free:.1f} of {device.total:.1f} GiB free")
    print_prose(f"Disk: {facts.disk_free:.1f} GiB free")
    slots = deployment.slots
    named: dict[str, list[str]] = {
        "slot": [slot.name for slot in slots],
        "model": [slot.model for slot in slots],
        "state": [status.states[slot.name] for slot in slots],
        "port": [str(slot.port) for slot in slots],
        "GiB": [f"{s.measurement.usage.total:.1f}" if s.measurement else "" for s in slots],
    }
    print_table(named, text=3)
    for slot in (slot for slot in slots if slot.problem):
        print_prose(f"{slot.name}: {slot.problem}", "yellow")
    states = set(status.states.values())
    if "unmeasured" in states:
        print_next(_NEXT["install"][0], "deploy", "measure")
    elif "stopped" in states:
        print_next("Start those that are stopped", "deploy", "start")
    elif states:
        print_next("Check that they answer", "deploy", "health")
    else:
        print_next("Add a model", "deploy", "install", "--help")


def _render_dry_run(planned: deploying.DryRun) -> None:
    out.print(f"# On {planned.host}. Scripts and keys go as input, never as arguments.")
    for command in planned.commands:
        print_line(command)
    for name, script in planned.serve_scripts.items():
        out.print(f"\n# slots/{name}/serve.sh\n{plain(script)}", soft_wrap=True, end="")
    print_again("# To do it", without=["--dry-run"])


def _print_memory(slots: list[Slot]) -> None:
    found = [slot.measurement for slot in slots if slot.measurement]
    named = {
        "slot": [slot.name for slot in slots],
        "on": [",".join(each.loading.devices) for each in found],
        "precision": [each.loading.precision for each in found],
        "weights, GiB": [f"{each.usage.weights:.2f}" for each in found],
        "activations": [f"{each.usage.activations:.2f}" for each in found],
        "KV cache": [f"{each.usage.kv_cache:.2f}" for each in found],
        "headroom": [f"{each.usage.headroom:.2f}" for each in found],
        "cached tokens": [f"{each.usage.kv_tokens:,}" for each in found],
    }
    print_table(named, text=3)


def _print_speed(slots: list[Slot]) -> None:
    levels = [level for slot in slots for level in slot.levels]
    named = {
        "slot": [slot.name for slot in slots for _ in slot.levels],
        "at once": [str(level.concurrency) for level in levels],
        "calls": [str(level.calls) for level in levels],
        "tokens/s": [f"{level.tokens_per_second:,.1f}" for level in levels],
        "first token, s": [f"{level.first_token:.3f}" for level in levels],
        "its p95": [f"{level.first_token_p95:.3f}" for level in levels],
        "whole call p95": [f"{level.latency_p95:.2f}" for level in levels],
        "a million tokens": [dollars(level.cost_per_million) for level in levels],
    }
    print_table(named)
