"""A long run keeps what its report needs of its points, and never shows an older log's."""

from pathlib import Path

from contlab.training import report as reporting


def test_it_is_kept_until_the_log_or_the_metric_changes(driver, cli, monkeypatch):
    def shown():
        return cli("show", run, "--json").json

    log = Path("metrics.csv")
    log.write_text("epoch,loss,val_loss\n1,0.9,0.8\n2,0.5,0.6\n3,nan,0.7\n")
    run = cli("import", log, "--json").json["run_id"]
    computed = shown()
    monkeypatch.setattr(reporting, "_FEWEST_POINTS_KEPT", 1)
    assert shown() == computed
    with monkeypatch.context() as patched:
        patched.setattr(reporting, "_overview", None)
        assert shown() == computed
    log.write_text(f"{log.read_text()}4,0.3,0.4\n")
    assert shown()["primary"]["best_value"] == 0.4
    cli("import", log, "--metric", "loss")
    assert shown()["primary"]["best_value"] == 0.3
