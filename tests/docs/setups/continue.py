def check(reader):
    said = reader.ran["contlab continue latest --budget 8 --yes"].out
    assert "Confirmed. On 2 fresh seeds" in said
