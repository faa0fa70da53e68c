import json
import os

from tests.support import processes

INTEGRATION = True  # for curl


def set_up(reader):
    reader.monkeypatch.setenv("CONTLAB_TOKEN", "a-token-for-the-manual")
    reader.monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
    server = reader.until_the_end(processes.contlab("serve", "--no-open", "--port", 0))
    link = server.stdout.readline().split()[-1]
    reader.stand_ins["http://127.0.0.1:4177"] = link.partition("/?")[0]


def check(reader):
    runs, failures = (json.loads(ran.out) for ran in reader.ran.values())
    assert ([run["kind"] for run in runs], failures["failures"]) == (["compare"], [])
