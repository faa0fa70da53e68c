import sys

from contlab.analyze.exports.rows import rows
from contlab.cli.flags import flattened
from contlab.cli.output import Json, emit, open_lab, print_bytes, print_json, print_next
from contlab.errors import InputError
from contlab.evaluation.stored import Evaluation
from contlab.lab import analysis
from contlab.terminal import err, plain


@flattened()
def export(options: analysis.ExportOptions, *, json: Json = False) -> None:
    """Write a comparison's results, or a report on training runs, to a file or to stdout.

    Args:
        json: With --out, say what was written. Without, print the rows as one array.
    """
    with open_lab() as store:
        if options.out:
            made = analysis.export(store, options)
            emit(made.model_dump(exclude={"text"}), json, lambda _: _render(made, str(options.out)))
            return
        made, pieces = analysis.export_pieces(store, options)
        if not json:
            print_bytes(map(str.encode, map(plain, pieces) if sys.stdout.isatty() else pieces))
        elif made.format == "jsonl":
            print_json(list(rows(Evaluation.find(store, made.run_id))))
        else:
            raise InputError(f"{made.format} is not JSON. Leave out --json, or add --out FILE.")


def _render(made: analysis.Exported, file: str) -> None:
    err.print(plain(f"Wrote {file}, as {made.format}."), soft_wrap=True)
    if made.format == "jsonl":
        print_next("Test a later run against it", "gate", "latest", "--baseline", file, aside=True)
    else:
        print_next("Browse it with the other runs", "serve", aside=True)
