from tests.docs.setups._evaluations import inspect_logs, says


def set_up(reader):
    inspect_logs()
    reader.server.respond = lambda call: "It is 42."


def check(reader):
    says(reader, "contlab import", "34/40", "25/40")
    says(reader, "contlab compare", "3/6")
