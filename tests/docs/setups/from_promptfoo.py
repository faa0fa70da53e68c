from tests.docs.setups._evaluations import says
from tests.support.eval_logs import promptfoo_log, promptfoo_row


def set_up(reader):
    promptfoo_log("results.json", [promptfoo_row(test, passed=test > 0) for test in range(4)])
    reader.server.respond = lambda call: "Bonjour !" if "Hello" in call.prompt else "Merci."


def check(reader):
    says(reader, "contlab import", "3/4")
    says(reader, "contlab compare", "2/2")
