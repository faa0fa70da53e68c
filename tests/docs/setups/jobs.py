def check(reader):
    assert "epoch 40 train_loss" in reader.ran["contlab logs latest --follow"].out
    assert "Overfit after epoch 15" in reader.ran["contlab watch train.log --idle 1"].err
