import json
from pathlib import Path

import pytest

from tests.support.browser import check_page
from tests.support.searches import numbers
from tests.support.server import refuse

pytestmark = pytest.mark.integration


def test_the_page_offers_the_rescore_and_then_shows_the_shared_rates(page, server, cli, expect):
    def respond(call):
        number = int(call.prompt.split()[1])
        if call.model == "b" and number < 2:
            return refuse(400)
        return f"It is {number if number < {'a': 36, 'b': 20}[call.model] else 1000}."

    server.respond = respond
    cli("compare", numbers(40), "-m", server.model("a"), "-m", server.model("b"))
    page.get_by_role("link", name="set.jsonl").first.click()
    expect(page.get_by_text("failed 54 replies that hold the target")).to_be_visible()
    expect(page.get_by_text("are of kinds that another prompt")).to_be_visible()
    expect(page.locator(".verdict code").first).to_have_text("exact")
    check_page(page, "too-strict")
    page.get_by_role("button", name="Rescore with number").click()
    expect(page.get_by_role("cell", name="89.5% − 47.4%")).to_be_visible()
    check_page(page, "shared-rates")


def test_the_page_shows_metrics_their_tests_and_a_failure_s_passages(page, cli, expect):
    def row(n):
        found = [{"id": f"doc{n}", "text": f"The <b>code</b> of shop {n} is {n + 100}."}]
        good = {"reply": str(n + 100), "contexts": found}
        bad = {"reply": "7", "contexts": [{"id": "other", "text": "Shops open at 7."}]}
        columns = {"input": f"Shop {n}'s code?", "target": n + 100, "gold_ids": f"doc{n}"}
        return columns | {"old": good, "new": bad if n % 2 else good}

    Path("shops.jsonl").write_text("\n".join(json.dumps(row(n)) for n in range(30)))
    cli("compare", "shops.jsonl", "-m", "column/old", "-m", "column/new", "--metric", "recall")
    page.get_by_role("link", name="shops.jsonl").first.click()
    tested = page.get_by_role("row").filter(has_text="recall").filter(has_text="real")
    expect(tested).to_contain_text("+0.500")
    expect(page.get_by_text("Shops open at 7.")).to_be_attached()
    check_page(page, "metrics")
