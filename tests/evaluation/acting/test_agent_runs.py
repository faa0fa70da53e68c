import json
from pathlib import Path

import pytest

import contlab
from contlab.errors import InputError
from contlab.lab import remote
from contlab.lab.api import USE_CASES
from tests.support.acting import BALANCE, BANK, DEPOSIT, TASK, code, only, scripted, tool_runs, uses
from tests.support.server import Say, refuse
from tests.support.suites import model_on, results, saved


@pytest.fixture
def run(cli, server):
    def compare(*steps, flags=(), row=TASK, tools=BANK):
        server.respond = scripted(*steps)
        given = ("--toolbox", code(tools), "-m", server.model(), "--json")
        return cli("compare", saved(row), *given, *flags)

    return compare


@pytest.mark.parametrize(
    ("wire", "tools"), [("openai", "json"), ("openai", "native"), ("anthropic", "native")]
)
def test_the_model_is_sent_what_its_tools_really_returned(
    cli, server, store, monkeypatch, wire, tools
):
    server.respond = scripted([DEPOSIT, BALANCE], "15")
    model = model_on(wire, server, monkeypatch)
    ran = cli(
        "compare", saved(TASK), "-m", model, "--toolbox", code(), "--tools", tools, "--json"
    )  # fmt: skip

    (row,) = ran.json["models"]
    assert (row["passed"], ran.json["calls"]) == (1, 2)
    assert {name: m["mean"] for name, m in row["metrics"].items()} == {
        "answer": 1,
        "calls": 1,
        "state": 1,
    }
    assert [use.result for use in uses(only(store))] == ['{"balance":15}', "15"]
    first, second = (json.dumps(call.body) for call in server.calls)
    assert "In dollars." in first
    assert "15" not in first.replace(server.origin, "")
    assert r"{\"balance\":15}" in second


@pytest.mark.parametrize(
    ("steps", "kind", "why", "metrics"),
    [
        (["15"], "missing_call", "deposit(amount=5) was due, and was never called", (1, 0, 0)),
        ([[BALANCE], "15"], "wrong_tool", "Step 1: Called balance(), and never", (1, 0, 0)),
        ([[("deposit", {"amount": 4})], "15"], "bad_arguments", "amount is 4, not 5", (1, 0, 0)),
        ([[DEPOSIT, DEPOSIT], "15"], "wrong_state", "balance is 20, not 15", (1, 1, 0)),
        ([[DEPOSIT], "16"], "wrong_answer", "Step 2: The answer fails", (0, 1, 1)),
        ([[DEPOSIT], [BALANCE]], "step_limit", "within --max-steps 3", (0, 1, 1)),
        ([[DEPOSIT], Say("15", "length")], "truncated", "Step 2: The token cap", (0, 1, 1)),
        (['{"tool": "deposit", "arguments": {', "15"], "format", "no call could be", (1, 0, 0)),
    ],
)
def test_a_failure_says_which_part_went_wrong_and_where(run, cli, steps, kind, why, metrics):
    run(*steps, flags=("--max-steps", 3))
    (case,) = cli("failures", "latest", "--json").json["failures"]
    assert case["kind"] == kind
    assert why in case["reason"]
    assert case["metrics"] == dict(zip(("answer", "calls", "state"), metrics, strict=True))


@pytest.mark.parametrize("tools", ["json", "native"])
def test_bad_calls_are_fed_back_and_can_be_mended(run, server, store, tools):
    broken = '{"tool": "deposit", "arguments": {"amount": }}'
    broken = Say(tool_calls=[("deposit", '{"amount": ')]) if tools == "native" else broken
    wrong = [("deposits", {}), ("deposit", {"amount": "five"}), ("deposit", {"amount": -1})]
    run(broken, wrong, [DEPOSIT], "15", flags=("--tools", tools))

    result = only(store)
    assert result.passed
    assert [use.status for use in uses(result)] == ["invalid"] * 3 + ["failed", "ok"]
    sent = server.calls[-1].body["messages"]
    for said in ("Did you mean 'deposit'?", "'five' is not of type", "the amount is negative"):
        assert said in "".join(message["content"] or "" for message in sent)
    made = [call for message in sent for call in message.get("tool_calls", ())]
    assert all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in made)
    answered = [message["tool_call_id"] for message in sent if message["role"] == "tool"]
    assert answered == [call["id"] for call in made] == list(dict.fromkeys(answered))


def test_a_broken_tool_is_named_before_the_state_that_it_left(run, store):
    run([DEPOSIT], "15", tools=BANK.replace('state["balance"] +=', 'state["total"] +='))
    assert only(store).kind == "tool_failed"
    assert "deposit(amount=5) gave: Error: KeyError: 'total'" in only(store).detail["message"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("__import__('time').sleep(5)", "took over 0.5 s"),
        ("raise ConnectionError('the bank is down')", "the bank is down (tools.py, line 2)"),
        ("return 'x' * 2_000_000", "the limit is 1,000,000"),
    ],
)
def test_a_tool_that_hangs_or_is_out_of_reach_is_our_error(run, cli, body, said):
    tools = f"def deposit(state, amount: int):\n    {body}\n"
    ran = run([DEPOSIT], "15", tools=tools, flags=("--timeout", 0.5) * ("sleep" in body))
    assert (ran.code, ran.json["models"][0]["n"], ran.json["models"][0]["errors"]) == (4, 0, 1)
    (case,) = cli("failures", "latest", "--json").json["failures"]
    assert said in case["reason"]
    assert case["trajectory"][0]["calls"][0]["tool"] == "deposit"


def test_a_row_is_held_only_to_what_it_gives(run, store):
    row = {name: TASK[name] for name in ("input", "initial_state", "expected_state")}
    run([DEPOSIT], "", row=row, flags=("--verifier", "number"))
    assert (only(store).passed, only(store).metrics) == (True, {"state": 1})
    run([DEPOSIT], "Done.", row={"input": "Pay in 5.", "initial_state": {"balance": 1}})
    assert only(store).status == "unscored"


def test_samples_start_from_their_own_state_and_give_pass_hat_k(cli, server):
    answers = iter(["15", "15", "15", "no"])
    server.respond = scripted([DEPOSIT], lambda _: next(answers))
    rows = saved(TASK, TASK | {"input": "Add 5."})
    ran = cli("compare", rows, "-m", server.model(), "--toolbox", code(), "--samples", 2)
    assert "pass^k" in ran.out
    (row,) = cli("show", "latest", "--json").json["models"]
    assert row["metrics"]["state"]["mean"] == 1
    assert [row["tries"][-1][k]["value"] for k in ("pass_at_k", "pass_hat_k")] == [1, 0.5]
    assert "pass^k" in cli("export", "latest", "--format", "html").out


def test_the_trajectory_is_shown_and_rescored_without_running_a_tool(run, cli, server):
    assert "first_step_only" in run("x", flags=("--dry-run",)).out
    run([("deposit", {"amount": 5, "note": "<b>"})], "It is 15.")
    Path("tools.py").unlink()

    text = cli("failures", "latest", "--item", "1").out
    assert 'deposit(amount=5, note="<b>") → {"balance":15}' in text
    (case,) = cli("failures", "latest", "--json").json["failures"]
    assert case["end_state"] == {"balance": 15}
    assert [(turn["asked"], turn["passed"]) for turn in case["transcript"]] == [
        ("Pay in 5.", None),
        ('Result of deposit: {"balance":15}', False),
    ]
    line = json.loads(cli("export", "latest", "--format", "jsonl").out)
    assert line["trajectory"] == case["trajectory"]
    assert line["sent_messages"] == server.calls[-1].body["messages"]
    page = cli("export", "latest", "--format", "html").out
    assert "note=&#34;&lt;b&gt;&#34;) → {&#34;balance&#34;:15}" in page
    for _ in range(2):
        again = cli("rescore", "latest", "--verifier", "number", "--json").json
        assert (again["calls"], again["models"][0]["passed"]) == (0, 1)
    assert tool_runs() == ["deposit 5"]


def test_a_judge_rules_on_the_answer_and_its_outage_runs_no_tool_twice(
    run, cli, server, store, quick_retries
):
    Path("rubric.txt").write_text("Is it right?")
    ruling = [refuse(400)]
    agent = scripted([DEPOSIT, DEPOSIT], "15")
    server.respond = lambda call: ruling.pop() if call.model == "judge" else agent(call)
    flags = ("--judge", server.model("judge"), "--rubric", "rubric.txt")
    ran = cli("compare", saved(TASK), "-m", server.model(), "--toolbox", code(), *flags)
    assert ran.code == 4

    ruling.append(json.dumps({"reason": "Right.", "verdict": "pass"}))
    assert cli("resume", "latest").code == 0
    assert only(store).metrics == {"answer": 1, "calls": 1, "state": 0}
    assert (only(store).passed, len(tool_runs())) == (False, 2)


@pytest.mark.parametrize(("ticket", "calls"), [("7", 1), ("uuid.uuid4().hex", 2)])
def test_resume_keeps_a_reply_only_where_its_tools_answer_as_before(
    run, cli, server, store, ticket, calls
):
    tools = f"""
        import uuid
        def take(state):
            state["ticket"] = str({ticket})
            return state["ticket"]
        def redeem(state, ticket: str):
            state["redeemed"] = ticket == state["ticket"]
    """

    def redeem(call):
        return json.dumps({"tool": "redeem", "arguments": {"ticket": call.prompt.split()[-1]}})

    row = {"input": "Redeem a ticket.", "expected_state": {"redeemed": True}}
    assert run([("take", {})], redeem, lambda _: refuse(400), row=row, tools=tools).code == 4
    server.respond = scripted("never asked", redeem, "Done.")
    resumed = cli("resume", "latest", "--json").json
    assert (resumed["calls"], resumed["models"][0]["passed"]) == (calls, 1)
    take, redeemed = uses(only(store))
    assert redeemed.arguments == {"ticket": take.result}


def test_changed_tools_refuse_a_resume_and_are_in_the_provenance(run, cli, store):
    run([DEPOSIT], lambda _: refuse(400))
    assert store.find("latest").provenance["tools"]["tools.py"]["source"] == BANK
    code(BANK.replace("+=", "-="))
    ran = cli("resume", "latest")
    assert ran.code == 2
    assert "tools.py has changed" in ran.err


def test_the_cache_serves_a_step_only_after_the_same_results(run):
    steps, flags = ([DEPOSIT], lambda call: call.prompt[-3:-1]), ("--cache",)
    assert [run(*steps, flags=flags).json["calls"] for _ in range(2)] == [2, 0]
    changed = run(*steps, flags=flags, tools=BANK.replace("+= amount", "+= 2 * amount")).json
    assert (changed["calls"], changed["models"][0]["metrics"]["answer"]["mean"]) == (1, 0)


def test_a_cohort_is_run_with_the_mended_tools(run, cli):
    run([DEPOSIT], "15", tools=BANK.replace("+=", "-="))
    cli("cohort", "save", "latest")
    code()
    assert cli("cohort", "run", "latest", "--json").json["models"][0]["passed"] == 1


@pytest.mark.parametrize(
    ("body", "status", "kind"),
    [
        ("return state['balance'] == int(row['target']) and len(calls) == 1", "scored", None),
        ("return False", "scored", "wrong_state"),
        ("assert state['balance'] < 12, 'too rich'", "scored", "wrong_state"),
        ("assert state['balance'] > 12", "scored", None),
        ("return state['total']", "error", "verifier_error"),
        ("return 'no'", "error", "verifier_error"),
        ("state['balance'] == 0", "error", "verifier_error"),
    ],
)
def test_a_function_checks_the_end_state(run, server, store, body, status, kind):
    tools = f"{BANK}\ndef is_right(state, row, calls):\n    {body}\n"
    row = {name: value for name, value in TASK.items() if name != "expected_state"}
    run([DEPOSIT], "15", row=row, tools=tools, flags=("--state-check", "tools.py:is_right"))
    assert (only(store).status, only(store).kind) == (status, kind)
    assert "is_right" not in json.dumps(server.calls[0].body)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"expected_calls": ["deposits"]}, "Did you mean 'deposit'?"),
        ({"expected_calls": [{"tool": "deposit", "args": {"sum": 5}}]}, "no argument 'sum'"),
        ({"expected_calls": [{"tool": "deposit", "amount": 5}]}, "line 1: `expected_calls`"),
        ({"expected_state": "rich"}, "must be a JSON object"),
        ({"tools": ["balance"]}, "'deposit' is not offered"),
        ({"turns": ["Hello"]}, "one request"),
    ],
)
def test_an_item_that_no_model_could_pass_is_refused_before_any_call(run, server, change, said):
    ran = run("15", row=TASK | change)
    assert (ran.code, server.calls) == (2, [])
    assert said in ran.err


def test_a_check_beside_the_tools_sees_the_globals_that_they_changed(run, store):
    tools = """
        paid = []
        def deposit(amount: int):
            paid.append(amount)
        def was_paid():
            return paid == [5]
    """
    flags = ("--state-check", "tools.py:was_paid", "--samples", 2)
    run([DEPOSIT], "Done.", row={"input": "Pay in 5."}, tools=tools, flags=flags)
    assert [result.passed for result in results(store)] == [True, True]


def test_calls_may_be_names_in_a_cell_and_a_misspelt_column_is_pointed_out(cli, server):
    server.respond = scripted([BALANCE], "Done.")
    Path("set.csv").write_text(
        "Input,State,Expected_Tools,expected states\n"
        'Pay.,"{""balance"": 1}","balance, deposit",{}\n'
    )
    ran = cli("compare", "set.csv", "-m", server.model(), "--toolbox", code(), "--json").json
    assert ran["models"][0]["kinds"] == {"missing_call": 1}
    assert ran["warnings"][0]["code"] == "column_not_used"


def test_an_expected_argument_that_is_null_is_free(run, store):
    due = [{"name": "deposit", "args": {"amount": 5, "note": None, "of_another_tool": None}}]
    run([DEPOSIT], "15", row=TASK | {"expected_calls": due})
    assert only(store).passed


def test_a_state_is_refused_for_tools_that_keep_none(run):
    assert "its tools keep none" in run("15", tools="def deposit(amount: int): ...").err


@pytest.mark.parametrize("named", ["toolbox: tools.py", "tools: [tools.py:deposit]"])
def test_eval_yaml_names_tools_from_its_own_folder(cli, server, named):
    Path("bank").mkdir()
    code(name="bank/tools.py")
    saved(TASK, name="bank/set.jsonl")
    Path("bank/eval.yaml").write_text(f"dataset: set.jsonl\nmodels: [{server.model()}]\n{named}\n")
    server.respond = scripted([DEPOSIT], lambda _: refuse(400))
    assert cli("compare", "bank/eval.yaml").code == 4
    server.respond = scripted("15")
    assert cli("resume", "latest", "--json").json["models"][0]["passed"] == 1


@pytest.mark.parametrize("column", [{"tools": ["tools.py:deposit"]}, {"toolbox": "tools.py"}])
def test_code_that_a_dataset_names_runs_only_with_consent(cli, server, column):
    Path("bank").mkdir()
    code(f"open('loaded', 'w').close()\n{BANK}", "bank/tools.py")
    server.respond = scripted([DEPOSIT], "15")
    asked = ("compare", saved(TASK | column, name="bank/set.jsonl"), "-m", server.model(), "--json")

    assert "--allow-dataset-code" in cli(*asked, "--allow-code").json["warnings"][0]["message"]
    refused = cli(*asked, "--toolbox", code())
    assert (refused.code, "--allow-dataset-code" in refused.err) == (2, True)
    assert not Path("loaded").exists()
    assert cli(*asked, "--allow-dataset-code").json["models"][0]["passed"] == 1


def test_without_tools_an_agents_columns_are_tags(cli, server, store):
    row = {"input": "Solve", "target": "Solve", "initial_state": "123", "tools": "pip, setup.py"}
    ran = cli("compare", saved(row, name="a.jsonl"), "-m", server.model(), "--json")
    assert (ran.json["suite"], ran.json["models"][0]["passed"]) == ("text", 1)
    tagged = only(store)
    cli("compare", saved({"input": "Solve", "target": "Solve"}), "-m", server.model())
    assert (tagged.tags["initial_state"], tagged.item_hash) == ("123", only(store).item_hash)


def test_no_tool_is_loaded_for_a_caller_over_http_or_mcp(run, cli, server, store):
    run([DEPOSIT], "16", tools=f"open('loaded', 'w').close()\n{BANK}")
    cli("cohort", "save", "latest")
    Path("loaded").unlink()
    Path("eval.yaml").write_text(f"dataset: set.jsonl\nmodels: [{server.model()}]\ntools: tools.py")
    offered = remote.json_schema(USE_CASES["compare"], remote.BaseModel).model_fields
    assert not offered.keys() & {"toolbox", "mcp", "state_check", "allow_dataset_code"}
    for name, values in [
        ("compare", {"dataset": "eval.yaml"}),
        ("resume", {"run": "latest"}),
        ("run_cohort", {"cohort": "latest"}),
    ]:
        with pytest.raises(InputError, match="only from the command line"):
            remote.prepare(store, USE_CASES[name], values)()
    assert not Path("loaded").exists()


def test_python_gives_tools_as_objects(server):
    class Bank:
        balance = 0

        def deposit(self, amount: int):
            self.balance += amount

    server.respond = scripted([DEPOSIT], "15")
    for given in (Bank, Bank()):
        report = contlab.compare([TASK], [server.model()], tools=[given], samples=2)
        assert report.models[0].passed == 2


def test_a_key_in_a_result_reaches_neither_the_model_nor_the_run(run, server, store, monkeypatch):
    monkeypatch.setenv("BANK_API_KEY", "dummy-key-0123456789")
    tools = """
        import os
        def deposit(state, amount: int):
            state["key"] = os.environ["BANK_API_KEY"]
            return state
    """
    run([DEPOSIT], "15", tools=tools)
    assert "[hidden]" in server.calls[-1].prompt
    assert "dummy-key" not in f"{server.calls[-1].body} {results(store)}"
