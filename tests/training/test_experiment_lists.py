"""A list of experiments by their commits, as autoresearch keeps one, is no curve."""

from pathlib import Path


def test_each_commit_is_a_run_and_a_crash_has_no_value(cli):
    Path("results.tsv").write_text(
        "commit\tval_bpb\tmemory_gb\tstatus\tdescription\n"
        "0f3a911\t1.020000\t40.0\tkeep\tas it was\n"
        "7c41be2\t0.980000\t40.1\tkeep\tlonger warm-up\n"
        "d09e7a4\t1.100000\t40.0\tdiscard\tno dropout\n"
        "5b52c68\t0.000000\t0.0\tcrash\ttwice as deep\n"
    )
    table = cli("table", cli("import", "results.tsv", "--json").json["sweep_id"], "--json").json
    assert [(row["name"], row["value"]) for row in table["rows"]] == [
        ("longer warm-up", 0.98),
        ("as it was", 1.02),
        ("no dropout", 1.1),
        ("twice as deep", None),
    ]
