from tests.docs.setups._evaluations import says


def check(reader):
    says(reader, "contlab compare", "3/6", "2 wrong_answer", "1 format")
    says(reader, "contlab show", "3/3", "0/3")
    assert [call.prompt for call in reader.server.calls] == ["What do 6 pens cost at $1.25 each?"]
