def set_up(reader):
    reader.stand_ins["contlab serve"] = "contlab serve --no-open --port 0"


def check(reader):
    (served,) = reader.ran.values()
    assert "?token=" in served.out
