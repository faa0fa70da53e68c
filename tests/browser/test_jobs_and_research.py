"""Jobs, Research and the home page, each as one sitting."""

import os
from pathlib import Path

import pytest

from contlab.registry import RunFilter
from tests.browser.test_workbench import confirm, press
from tests.support import nights
from tests.support.browser import check_page
from tests.support.logs import experiment, held, times_started
from tests.support.processes import contlab
from tests.support.suites import saved

pytestmark = pytest.mark.integration

NARROW = {"width": 1024, "height": 768}
NOISY = (
    "[print(f'\\r{n}%|##| {n}/100', end='') for n in range(101)]; "
    "print('\\n\\x1b[31m<b>warning</b>\\x1b[0m', flush=True)"
)


@pytest.fixture
def released():
    """However the test ends, no job is left waiting."""
    hold = Path("hold").resolve()
    yield
    hold.unlink(missing_ok=True)


def test_a_job_is_launched_followed_through_a_crash_and_stopped(
    page, workbench, store, expect, refusals, released
):
    press(page, "Jobs", "link")
    expect(page.get_by_text("This workspace has no experiment.yaml")).to_be_visible()
    Path("noisy.py").write_text(held(NOISY) + "\nprint('after the crash')")
    experiment("exec(open('noisy.py').read())")
    page.reload()
    page.get_by_label("lr").fill("5")
    press(page, "Launch")
    expect(page.get_by_role("alert")).to_contain_text("lr: 5 is above its max, 0.1")
    page.get_by_label("lr").fill("0.02")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Launch").dblclick()

    log = page.get_by_label("Output")
    expect(log.get_by_text("<b>warning</b>")).to_have_attribute("style", "color: var(--bad);")
    expect(log.locator("pre")).to_have_text("100%|##| 100/100\n<b>warning</b>")
    expect(page.get_by_label("The chosen job").locator("canvas")).to_be_visible()
    check_page(page, "jobs")
    (first,) = store.runs()
    assert (first.params["lr"], times_started()) == (0.02, 1)

    workbench.crash_and_restart()
    with page.expect_response(lambda answer: "/output?" in answer.url and answer.ok) as asked:
        expect(page.get_by_label("Queued and running")).to_contain_text("running")
    assert asked.value.json()["text"] == ""
    Path("hold").unlink()
    expect(log).to_contain_text("<b>warning</b>\nafter the crash")
    expect(page.get_by_label("Ended lately")).to_contain_text("best val_loss")

    Path("hold").touch()
    press(page, "Launch again")
    confirm(page)
    expect(page.get_by_label("The chosen job")).to_contain_text("running")
    press(page.get_by_label("The chosen job"), "curves", "link")
    page.set_viewport_size(NARROW)
    expect(log).to_contain_text("<b>warning</b>")
    check_page(page, "job-running")
    press(page, "Stop")
    press(page.get_by_role("dialog"), "Stop")
    expect(page.get_by_role("main")).to_contain_text("cancelled")
    assert [run.status for run in store.runs()] == ["cancelled", "done"]

    Path("hold").unlink()
    page.goto(f"{workbench.address}/jobs?job={first.run_id}")
    press(page, "Continue")
    page.get_by_label("Budget").fill("1")
    confirm(page)
    expect(page.get_by_label("Ended lately").get_by_role("listitem")).to_have_count(3)
    assert store.runs(RunFilter(kinds=["training"]))[0].parent_id == first.run_id
    check_page(page, "jobs-narrow")


def test_a_night_is_started_approved_resumed_and_confirmed(
    page, workbench, server, store, expect, refusals
):
    nights.experiment()
    markup = nights.replacing("STEPS = 20", "STEPS = 21", "One <b>more</b> step")
    replies = [markup, nights.MOMENTUM, nights.FEWER_STEPS]
    server.respond = lambda call: replies[min(call.number, 3) - 1]
    press(page, "Research", "link")
    page.get_by_label("Budget").fill("soon")
    page.get_by_label("Runtime").fill(server.model())
    press(page, "Start research")
    expect(page.get_by_role("dialog")).to_contain_text("which may charge")
    confirm(page)
    expect(page.get_by_role("alert")).to_contain_text("“Budget” 'soon' is not a number of runs")
    press(page, "Not now")
    page.get_by_label("Budget").fill("12")
    check_page(page, "research")
    press(page, "Start research")
    confirm(page)

    def proposal(number):
        return page.get_by_label(f"Proposal {number} waits")

    expect(proposal(1)).to_contain_text("One <b>more</b> step")
    proposal(1).get_by_role("textbox").fill("Too timid")
    proposal(1).get_by_role("button", name="Reject").dblclick()
    expect(proposal(2).locator("ins")).to_have_text("+MOMENTUM = 0.6")
    assert "Too timid" in str(server.calls[1].body)
    proposal(2).get_by_role("button", name="Approve").dblclick()
    expect(proposal(3)).to_be_visible()
    expect(page.get_by_label("Changes tried")).to_contain_text("kept for now")
    expect(page.get_by_text("so partly luck")).to_be_visible()
    check_page(page, "night-waiting")

    press(page, "Stop")
    press(page.get_by_role("dialog"), "Stop")
    expect(proposal(3)).to_contain_text("The research is not running")
    press(proposal(3), "Approve")
    press(page, "Resume")
    expect(page.get_by_role("dialog")).to_contain_text("12 runs")
    confirm(page)
    expect(page.get_by_text("Confirmed gain")).to_be_visible(timeout=120_000)
    expect(page.get_by_label("Confirmation")).to_contain_text("Gain on held-out data")
    with page.expect_download() as saving:
        press(page, "Download the patch")
    assert "+MOMENTUM = 0.6" in saving.value.path().read_text()
    with page.expect_download() as saving:
        press(page, "MD", "link")
    assert "Add momentum" in saving.value.path().read_text()
    check_page(page, "night-done")

    press(page, "All changes tried", "link")
    page.set_viewport_size(NARROW)
    press(page.get_by_label("Changes tried"), "Take fewer steps")
    expect(page.get_by_label("Changes tried").locator("ins")).to_have_text("+STEPS = 5")
    expect(page.get_by_role("img", name="this idea, best code so far")).to_be_visible()
    check_page(page, "line")
    press(page, "Confirm")
    page.get_by_label("Budget, in runs").fill("1")
    confirm(page)
    expect(page.get_by_role("alert")).to_contain_text("“Budget” must be at least 2")


def test_home_offers_each_decision(page, workbench, cli, server, store, expect, monkeypatch):
    expect(page.get_by_text("This lab is empty")).to_be_visible()
    page.goto("about:blank")
    cli("review", cli("run", experiment(), "--json").json["run_id"])
    cli("run", experiment("raise MemoryError('no room')", name="greedy"))
    rows = [{"input": f"{n}", "target": f"{n}"} for n in range(6)]
    models = ["-m", server.model("a"), "-m", server.model("b")]
    compared = cli("compare", saved(*rows), *models, "--json").json["run_id"]
    page.request.post(
        f"{workbench.address}/api/evaluations/{compared}/votes",
        data={},
        headers={"authorization": f"Bearer {workbench.token}"},
    )
    store.update(compared, status="interrupted")

    Path("night").mkdir()
    with monkeypatch.context() as inside:
        inside.chdir("night")
        nights.experiment(tunable=True)
    keyboard, terminal = os.openpty()
    night = contlab("research", "night", "--budget", 8, stdin=terminal)
    try:
        page.set_viewport_size(NARROW)
        page.goto(workbench.address)
        open_ones = page.get_by_label("Needs a decision")
        expect(page.get_by_label("Proposal 1 waits")).to_be_visible()
        expect(open_ones.get_by_role("listitem")).to_have_count(4)
        expect(page.get_by_label("Queued and running")).to_contain_text("Ctrl+C stops it")
        assert page.get_by_role("banner").first.evaluate("e => e.scrollWidth <= innerWidth")
        check_page(page, "home")
        press(open_ones, "Reject")
        expect(page.get_by_label("Proposal 2 waits")).to_be_visible()
    finally:
        night.kill()
        night.communicate()
        os.close(keyboard), os.close(terminal)

    def line(text):
        return open_ones.get_by_role("listitem").filter(has_text=text)

    expect(line("descent").get_by_role("button", name="Resume")).to_be_visible()
    expect(line("open vote").get_by_role("link", name="Open the ballot")).to_be_visible()
    press(line("open vote"), "Dismiss")
    press(line("follow-up"), "Approve and run")
    confirm(page)
    experiment(name="greedy")
    press(line("no room"), "Launch again")
    expect(page.get_by_role("dialog")).to_contain_text("on the code as it is now")
    confirm(page)
    expect(page.get_by_role("dialog")).to_have_count(0)
    press(page, "Continuation Lab", "link")
    press(line("interrupted").filter(has_not_text="descent"), "Resume")
    confirm(page)
    expect(line("interrupted")).to_have_count(1)
    for gone in ("open vote", "no room"):
        expect(line(gone)).to_have_count(0)
    expect(page.get_by_label("Ended lately").get_by_text("training · best")).to_have_count(3)
