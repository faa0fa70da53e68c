"""In a large lab, a reloaded run is drawn first, and the list of runs follows."""

import pytest

from contlab.registry.provenance import provenance
from contlab.server.run_feed import _MANY_RUNS
from tests.analyze.test_not_asked import HELD
from tests.support.browser import check_page
from tests.support.stored_runs import stored_run

pytestmark = pytest.mark.integration


def test_the_open_run_does_not_wait_for_the_list(page, workbench, store, expect):
    origin, held = provenance(), []
    for number in range(_MANY_RUNS):
        store.create("training", name=f"run {number}", provenance=origin)
    run = stored_run(store, {"m": ["P", "F", "E", HELD]}).run.run_id
    page.goto(workbench.link)
    page.goto("about:blank")
    page.route(lambda url: url.endswith("/api/live?since=0"), lambda route: held.append(route))
    with page.expect_request("**/api/live?since=0"):
        page.goto(f"{workbench.address}/analyze/{run}")
    expect(page.locator(".failure").last).to_contain_text("not asked")
    expect(page.get_by_label("Explorer", exact=True).get_by_role("link")).to_have_count(0)
    held[0].continue_()
    expect(page.get_by_label("Explorer", exact=True)).to_contain_text("run 999")
    page.locator(".failure").last.click()
    check_page(page, "not-asked")
