from tests.docs.setups._evaluations import says


def check(reader):
    says(reader, "contlab gate latest --baseline", "75.0% 48.8% 22 1")
    says(reader, "contlab gate eval.yaml", "saved 51 calls")
