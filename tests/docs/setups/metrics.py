from tests.docs.setups._evaluations import says


def check(reader):
    says(reader, "contlab compare answers.csv", "1/4", "overlap")
    says(reader, "contlab compare tickets.csv", "3/4")
    says(reader, "contlab compare orders.csv", "1/2", "field.total")
    says(reader, "contlab compare rag.jsonl", "1 retrieval", "1 generation", "mrr")
