from tests.support.logs import csv_log


def set_up(reader):
    reader.cli("import", csv_log("metrics.csv", val_loss=[3, 2, 1]))


def check(reader):
    assert "baseline" in reader.ran["contlab runs --tag baseline"].out
    assert reader.cli("runs", "--json").json == []
