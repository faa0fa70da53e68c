"""How soon each view is usable, in a lab of 10,000 runs, 100,000 results and a million points.

    uv run --group integration python benchmarks/workbench.py

A lab of a tenth of each comes first. Every view is timed until its content is on screen: opened
from the page, as by a click, and loaded from its address, as after a reload. The first time is
the server's first sight of that run. A search is timed from its last key, so it includes the
page's wait of 0.25 s for more.
"""

import json
import time
from statistics import median

from labs import add_comparison, add_trainings
from measure import contlab, empty_workspace
from playwright.sync_api import sync_playwright
from scale import write_log

from contlab.registry import open_store
from tests.support.browser import Workbench, chromium

TIMES = 3
HOME = ".run-lines li"
COLUMNS = '.runs-grid th [title="seed"]'
ONE_ITEM = '[aria-rowcount="2"]'
# Playwright's own waiting looks ever more rarely, and so would add to the time.
SHOWN = "selector => document.querySelector(selector)"


def fill(store, size):
    """Returns, by its name, each view's path and a selector of its content."""
    add_trainings(store, size)
    evaluation = add_comparison(store, size * 10)
    training = json.loads(contlab("import", write_log(size * 100, "CSV"), "--json").output)[
        "run_id"
    ]
    return {
        "A curve": (f"runs/{training}", "canvas"),
        "Analyze, its verdict": (f"analyze/{evaluation}", ".verdict"),
        "Analyze, its failures": (f"analyze/{evaluation}", ".failure"),
        "The results grid": (f"analyze/{evaluation}?view=results", ".results tbody button"),
        "The runs' columns": ("runs", COLUMNS),
        "The runs": ("runs", ".runs-grid td"),
    }


def seconds(page, act, content):
    time.sleep(0.25)  # for what the last view still asks
    began = time.perf_counter()
    act()
    page.wait_for_function(SHOWN, arg=content)
    return time.perf_counter() - began


def reloaded(page, address, content):
    page.goto("about:blank")
    return seconds(page, lambda: page.goto(address, wait_until="commit"), content)


def opened(page, home, path, content):
    go = "path => history.pushState(null, '', path)"
    page.goto(home)  # so that the page has none of the answers
    page.wait_for_function(SHOWN, arg=HOME)
    return seconds(page, lambda: page.evaluate(go, f"/{path}"), content)


def searched(page, text):
    box = page.locator(".page input[type=search]")
    box.fill("")
    page.wait_for_function(SHOWN, arg=f".results table:not({ONE_ITEM})")
    return seconds(page, lambda: box.fill(text), f".results {ONE_ITEM} tbody button")


def show(label, times):
    print(f"  {label:34}{times[0]:5.2f} s at first, median {median(times):5.2f} s", flush=True)


def measure(page, workbench, views):
    home = workbench.address
    page.goto(workbench.link)
    page.wait_for_function(SHOWN, arg=HOME)
    show("Home, reloaded", [reloaded(page, home, HOME) for _ in range(TIMES)])
    for name, (path, content) in views.items():
        show(f"{name}, opened", [opened(page, home, path, content) for _ in range(TIMES)])
        show(f"{name}, reloaded", [reloaded(page, f"{home}/{path}", content) for _ in range(TIMES)])
        if name == "The results grid":
            show("A search of it", [searched(page, f"is {n} + 1?") for n in range(TIMES)])


if __name__ == "__main__":
    with sync_playwright() as playwright, chromium(playwright) as browser:
        for size in (1000, 10_000):
            print(f"{size:,} runs, {size * 10:,} results and {size * 100:,} points")
            with empty_workspace(), open_store() as store:
                views = fill(store, size)
                with Workbench() as workbench:
                    page = browser.new_page(viewport={"width": 1440, "height": 900})
                    measure(page, workbench, views)
                    page.close()
