from tests.support.logs import experiment


def check(reader):
    assert "loss_at_chance (hypothesis)" in reader.ran["contlab review metrics.csv"].out
    reader.cli("run", experiment(domain="speech"))
    findings = reader.cli("review", "latest", "--json").json["findings"]
    assert "unusable" in [finding["code"] for finding in findings]
