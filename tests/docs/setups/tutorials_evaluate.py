def set_up(reader):
    reader.server.respond = lambda call: "billing"


def check(reader):
    said = " ".join(" ".join(ran.out for ran in reader.ran.values()).split())
    for claim in (
        "channel=sms, 75.0% of 20 fail",
        "75.0% 93.8% 0 15",
        "shorter.py:route did worse",
    ):
        assert claim in said
    assert "app.py:route beats language-model" in said
