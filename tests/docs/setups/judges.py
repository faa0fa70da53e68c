import base64
import io
import json

from aiohttp import web

from tests.docs.setups._evaluations import says

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(32)).decode()


def judge(call):
    """It likes the long replies."""
    if "messages" not in call.body:
        return web.json_response({"data": [{"b64_json": PNG}]})
    if "ANSWER A" in call.prompt:
        first, second = (call.prompt.split(f"ANSWER {letter}")[1] for letter in "AB")
        return json.dumps({"reason": "Clearer.", "winner": "AB"[len(second) > len(first)]})
    is_short = any(word in call.prompt for word in ("variance", "SGD", "Held-out"))
    scores = {"Correctness": 9, "Clarity": 3 if is_short else 9}
    return json.dumps({"reason": "…", "scores": scores, "verdict": "fail" if is_short else "pass"})


def set_up(reader):
    reader.server.respond = judge
    for line, keys in {
        "contlab vote latest": "a\n" * 3,
        "contlab vote latest --sample": "a\n" * 3,
        "contlab vote latest --grade": "y\nn\n" * 3,
    }.items():
        reader.before[line] = lambda keys=keys: reader.monkeypatch.setattr(
            "sys.stdin", io.StringIO(keys)
        )


def check(reader):
    says(reader, "contlab compare prompts.csv -m column/old", "0/3", "3/3")
    says(reader, "contlab vote latest --sample", "kappa")
    says(reader, "contlab vote latest --grade", "kappa")
    says(reader, "contlab routing", '"label":')
