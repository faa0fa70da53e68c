import asyncio
import json
import signal
from pathlib import Path

import pytest

from contlab.evolve.records import Search
from tests.support.processes import SIGKILL, contlab, wait_until
from tests.support.searches import lucky, lucky_search, numbers
from tests.support.server import Say, refuse

BETTER = "They were wordy.\n```\nDigits only.\n```"


def system(call):
    return call.body["messages"][0]["content"]


def obedient(call):
    if call.model == "reflector":
        return BETTER
    number = call.prompt.split()[1]
    return number if "Digits" in system(call) else f"It is {number}."


@pytest.fixture
def arguments(server):
    def made(*flags, models=("m",), budget=200, dataset=None):
        racers = [part for name in models for part in ("-m", server.model(name))]
        goal = ["--reflector", server.model("reflector"), "--instruction", "Answer."]
        return [
            "evolve",
            dataset or numbers(),
            *racers,
            *goal,
            "--budget",
            budget,
            "--json",
            *flags,
        ]

    server.respond = obedient
    return made


def reflections(server):
    return [call.prompt for call in server.calls if call.model == "reflector"]


def test_a_real_gain_is_found_and_proved_on_items_that_no_search_saw(
    driver, cli, server, store, arguments
):
    made = cli(*arguments()).json
    (row,) = made["ranking"]
    assert (row["instruction"], row["baseline_test"], row["test"]) == ("Digits only.", 0, 1)
    assert row["p"] < 0.001 and row["candidates"][1]["diff"] == ["-Answer.", "+Digits only."]
    assert row["candidates"][1]["lesson"] == "They were wordy."
    assert made["calls"] == len(server.calls) <= 200
    assert made["called"].keys() == {server.model(call.model) for call in server.calls}
    assert "format. Right in a form" in reflections(server)[0]
    tested = [
        item.input for item in Search(store, store.get(made["run_id"])).split("test").values()
    ]
    asked = [call.prompt for call in server.calls]
    assert sorted(asked[-2 * len(tested) :]) == sorted(tested * 2)
    assert not any(
        f"{text}\n" in f"{each}\n" for text in tested for each in asked[: -2 * len(tested)]
    )
    shown = cli("show", made["run_id"]).out
    assert "A gain of 100.0 points" in shown and "\nDigits only.\n" in shown
    assert not [path for path in Path().rglob("*") if "gepa" in path.name]


@pytest.mark.parametrize("reply", [Say("Hmm.\n```\nDigits only, and nev", "length"), "", "Digits."])
def test_an_unusable_reflection_counts_but_spends_no_rollout(cli, server, arguments, reply):
    server.respond = lambda call: reply if call.model == "reflector" else obedient(call)
    made = cli(*arguments()).json
    assert {system(call) for call in server.calls if call.model == "m"} == {"Answer."}
    assert made["called"][server.model("reflector")] == 5
    assert "No evidence of a gain" in made["verdict"] and "fenced" in made["ranking"][0]["stopped"]


def test_a_search_that_found_nothing_leads_on_to_the_failures(cli, server, arguments):
    server.respond = lambda call: "No idea."
    made = cli(*arguments()).json
    shown = cli("show", made["run_id"]).out
    assert f"contlab failures {made['ranking'][0]['test_run']}" in shown and "Use it" not in shown


def test_a_reflector_that_is_down_burns_no_budget_and_no_test(cli, server, arguments):
    server.respond = lambda call: refuse(401) if call.model == "reflector" else obedient(call)
    ran = cli(*arguments())
    assert (ran.code, ran.json["calls"], ran.json["ranking"][0]["test"]) == (4, 18 + 3 + 1, None)
    assert "reflector" in ran.json["verdict"]
    server.respond = obedient
    assert cli("resume", "latest", "--json").json["ranking"][0]["test"] == 1


@pytest.mark.parametrize("budget", [40, 77, 150])
def test_the_budget_holds_every_attempt_of_every_racer(
    cli, server, arguments, quick_retries, budget
):
    respond = lucky(0)
    server.respond = lambda call: refuse(500) if call.number % 13 == 0 else respond(call)
    made = cli(*arguments(models="ab", budget=2 * budget)).json
    assert made["calls"] == len(server.calls) <= 2 * budget
    assert all(row["test"] is not None for row in made["ranking"])


def test_a_storm_of_retries_cannot_pass_the_budget(cli, server, arguments, quick_retries):
    server.respond = lambda call: refuse(500) if call.number % 5 else obedient(call)
    assert cli(*arguments("--concurrency", 1, budget=40)).json["calls"] == len(server.calls) <= 40


def test_max_cost_holds_and_leaves_money_for_the_test(cli, server, arguments, monkeypatch):
    prices = [f"{server.model(name)}=0/1000" for name in ("m", "reflector")]
    monkeypatch.setenv("CONTLAB_PRICES", ",".join(prices))
    server.respond = lucky(0)
    made = cli(*arguments("--max-cost", 3, "--max-tokens", 5, budget=1000)).json
    assert made["cost"] == pytest.approx(0.005 * len(server.calls)) and made["cost"] <= 3
    assert made["ranking"][0]["finished"]


def test_an_error_keeps_results_aligned_and_the_candidate_under_full_marks(
    cli, server, store, arguments
):
    def respond(call):
        first = next(
            iter(Search(store, store.find("latest", ["evolve"])).split("validation").values())
        )
        return refuse(400) if call.prompt == first.input else obedient(call)

    server.respond = respond
    best = cli(*arguments()).json["ranking"][0]["candidates"][1]
    assert (best["validation"], best["errors"]) == (17 / 18, 1)


def test_a_race_is_won_on_the_test_and_not_by_the_largest_gain(cli, server, arguments):
    def respond(call):
        if call.model in ("reflector", "down"):
            return BETTER if call.model == "reflector" else refuse(404)
        number, told = int(call.prompt.split()[1]), "Digits" in system(call)
        right = told and number % 2 if call.model == "climber" else told or number % 5
        return str(number) if right else "no"

    server.respond = respond
    made = cli(*arguments(models=["down", "climber", "steady"], budget=600)).json
    steady, climber, down = made["ranking"]
    assert (steady["model"], down["model"]) == (server.model("steady"), server.model("down"))
    assert climber["gain"]["difference"] > steady["gain"]["difference"] > 0 and not down["finished"]
    assert climber["p"] == pytest.approx(2 * climber["gain"]["p"])
    assert made["first_against_second"]["significant"]


@pytest.mark.linux
@pytest.mark.parametrize(("stop", "after"), [(SIGKILL, 45), (signal.SIGINT, 30), (SIGKILL, 80)])
def test_a_stopped_search_pays_again_only_for_calls_in_flight(cli, server, arguments, stop, after):
    undisturbed = cli(*arguments("--concurrency", 1)).json
    server.calls.clear()

    async def respond(call):
        await asyncio.sleep(600 if call.number == after else 0)
        return obedient(call)

    server.respond = respond
    process = contlab(*arguments("--concurrency", 1))
    wait_until(lambda: len(server.calls) == after)
    process.send_signal(stop)
    process.communicate(timeout=60)
    Path("set.jsonl").write_text("The run has its own items.")
    resumed = cli("resume", "latest", "--json").json
    assert resumed["calls"] == len(server.calls) == undisturbed["calls"] + 1
    assert resumed["ranking"][0]["candidates"] == undisturbed["ranking"][0]["candidates"]


def test_a_quality_floor_takes_the_cheapest_prompt_that_reaches_it(cli, server, arguments):
    def respond(call):
        if call.model == "reflector":
            return BETTER
        number, told = call.prompt.split()[1], "Digits" in system(call)
        usage = {"prompt_tokens": 99 if told else 9, "completion_tokens": 1}
        return Say(number if told or int(number) % 3 else "no", usage=usage)

    server.respond = respond
    rows = [cli(*arguments("--quality-floor", floor)).json["ranking"][0] for floor in (0.3, 0.99)]
    assert [(row["chosen"], row["front"]) for row in rows] == [(0, [0, 1]), (1, [0, 1])]
    kept = rows[0]["verdict"]
    assert "quality floor of 30.0%" in kept and "did better on validation, 100.0% against" in kept


def test_a_custom_goal_shows_its_dimensions_to_the_reflector_and_in_the_report(
    cli, server, arguments
):
    def respond(call):
        scores = {"Brevity": 1 if "It is" in call.prompt else 5}
        return (
            json.dumps({"verdict": "pass", "scores": scores})
            if call.model == "j"
            else obedient(call)
        )

    server.respond = respond
    Path("r.txt").write_text("Brevity (1-5)")
    flags = ["--judge", server.model("j"), "--rubric", "r.txt"]
    made = cli(*arguments(*flags, dataset=numbers(8, target=None))).json
    sides = [
        made["ranking"][0][side]["dimensions"]["Brevity"]["value"] for side in ("before", "after")
    ]
    assert sides == [0, 1] and "Brevity: 0.00" in reflections(server)[0]
    assert "No evidence" in made["verdict"] and "75 items" in made["warnings"][0]["message"]


def test_a_cohort_is_searched_with_a_guard_and_tested_on_a_random_share(
    cli, server, store, arguments
):
    server.respond = lambda call: (
        call.prompt.split()[1] if int(call.prompt.split()[1]) % 6 else "no"
    )
    cli("compare", numbers(120), "-m", server.model())
    cli("cohort", "save", "latest", "--name", "sixes")
    server.respond = obedient
    search = Search(
        store, store.get(cli(*arguments(dataset="cohort:sixes", budget=400)).json["run_id"])
    )
    shares = {
        name: sum(int(item.target) % 6 == 0 for item in search.split(name).values()) / size
        for name, size in search.terms.sizes.items()
    }
    assert 0.4 < shares["train"] < 0.6 and shares["test"] < 0.3


def test_luck_on_validation_is_not_reported_as_a_gain(store, server):
    preferred, claimed = map(
        sum, zip(*(lucky_search(store, server, s) for s in range(17)), strict=True)
    )
    assert preferred > 8 and claimed <= 1


def test_the_agent_starts_a_search_and_measures_it_on_the_test(cli, server):
    def respond(call):
        if "fenced block" in call.prompt:
            return BETTER
        return call.prompt.split()[1] if "Digits" in system(call) else "no"

    server.respond = respond
    cli("compare", numbers(), "-m", server.model())
    (child,) = cli("continue", "latest", "--budget", 1, "--yes", "--json").json["runs"]
    assert (child["action"]["kind"], child["after"], child["helped"]) == ("evolve.start", 1, True)


def in_test(store, call):
    items = Search(store, store.find("latest", ["evolve"])).split("test").values()
    return call.prompt in {item.input for item in items}


def test_the_two_test_figures_and_their_gain_rest_on_the_same_items(cli, server, store, arguments):
    def respond(call):
        if call.model == "reflector":
            return BETTER
        number, told = int(call.prompt.split()[1]), "Digits" in system(call)
        if told and number % 4 == 0 and in_test(store, call):
            return refuse(400)
        return str(number) if told or number % 2 == 0 else "no"

    server.respond = respond
    (row,) = cli(*arguments()).json["ranking"]
    assert (
        row["after"]["errors"] > 0 and row["before"]["n"] == row["after"]["n"] == row["gain"]["n"]
    )
    assert row["test"] - row["baseline_test"] == pytest.approx(row["gain"]["difference"])


@pytest.mark.parametrize("lost", [2, 24])
def test_a_prompt_that_does_worse_on_the_test_is_called_worse(cli, server, store, arguments, lost):
    spoilt = []

    def respond(call):
        if call.model == "reflector" or not in_test(store, call):
            return obedient(call)
        if "Digits" in system(call) and len(spoilt) < lost:
            spoilt.append(call)
            return "no"
        return call.prompt.split()[1]

    server.respond = respond
    assert cli(*arguments()).json["verdict"].startswith(f"Worse by {lost / 24 * 100:.1f} points")
