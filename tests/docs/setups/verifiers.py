from tests.docs.setups._evaluations import says


def check(reader):
    says(reader, "contlab compare sums.csv", "1/4")
    says(reader, "contlab rescore latest --verifier number", "3/4")
    says(reader, "contlab rescore latest --verifier close.yaml", "4/4")
