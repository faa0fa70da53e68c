def check(reader):
    saved, live, patterned = (ran.out for ran in reader.ran.values())
    assert "by step: train loss, val loss" in saved
    assert "by epoch: loss, val_loss" in live
    assert "by the pattern, by epoch: loss, val_loss" in patterned
