def check(reader):
    assert "lr=0.001, batch_size=32" in reader.ran["contlab import baseline"].out
    assert len(reader.cli("runs", "--json").json) == 1, "A second import makes no duplicate."
