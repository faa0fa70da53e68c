def check(reader):
    (ran,) = reader.ran.values()
    assert "+0.2 to +16.6" in ran.out and "could be chance (p = 0.077)" in ran.out
