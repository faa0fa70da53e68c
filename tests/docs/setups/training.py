def check(reader):
    assert "Overfit after epoch 15" in reader.ran["contlab review train.log"].out
    run = reader.cli("show", "latest", "--json").json
    assert (run["status"], run["params"]["weight_decay"]) == ("done", 0.01)
