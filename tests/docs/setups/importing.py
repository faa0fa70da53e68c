from tests.docs.setups._evaluations import inspect_logs, says


def set_up(reader):
    inspect_logs()


def check(reader):
    says(reader, "contlab import logs/", "34/40", "25/40", "10:1")
