"""`doctor` and `models`: what is ready here."""

from rich.text import Text

from contlab.cli.output import Json, emit, print_again, print_next
from contlab.lab.doctor import Checkup, checkup
from contlab.lab.models import Offering, offering
from contlab.terminal import columns, out, plain, print_prose, print_table, table


def doctor(*, json: Json = False) -> int:
    """Say what is set up, and how to enable the rest. Exits 1 if runs cannot be stored."""
    found = checkup()
    emit(found, json, _render)
    return 0 if found.ok else 1


def _render(found: Checkup) -> None:
    out.print(f"contlab {found.version} on Python {found.python}\n", style="bold")
    rows, area = table("area", "name", "ready", "detail"), None
    for check in found.checks:
        ready = Text("yes", "green") if check.ready else Text("no", "yellow")
        rows.add_row(
            "" if check.area == area else check.area, plain(check.name), ready, plain(check.detail)
        )
        area = check.area
    out.print(rows)
    out.print()
    if found.ok:
        print_next("Try it, with no key", "demo")
    else:
        print_again("When the lab's folder can be written")


def models(*, json: Json = False) -> None:
    """List the providers that are ready, and open models under 10B with their licences."""
    emit(offering(), json, _render_models)


def _render_models(found: Offering) -> None:
    providers = {
        "provider": [each.provider for each in found.providers],
        "ready": ["yes" if each.ready else "no" for each in found.providers],
        "detail": [each.detail for each in found.providers],
    }
    out.print(columns(providers, text=3))
    listed = found.catalogue
    catalogue = {
        "open model": [each.id for each in listed],
        "licence": [m.licence + (not m.commercial) * " (non-commercial)" for m in listed],
        "runs": ["as local/" if each.local else "on a server" for each in listed],
        "size": [f"{each.billions:g}B" for each in listed],
    }
    print_table(catalogue, text=3)
    print_prose("--json gives the source of each licence.\n", "dim")
    print_next("Try two", "compare", "builtin:demo", *(f"--model={m}" for m in found.defaults))
