INTEGRATION = True


def check(reader):
    said = " ".join(reader.ran["contlab ledger experiment.yaml"].out.split())
    assert "More context kept, confirmed" in said and "Narrower kept, removed" in said
