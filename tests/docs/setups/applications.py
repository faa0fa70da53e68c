from aiohttp import web

from tests.docs.setups._evaluations import says


def set_up(reader):
    def respond(call):
        if "messages" in call.body:
            return "billing"
        assert call.headers["Authorization"] == "Bearer your-own-token"
        return web.json_response({"data": {"team": "billing"}})

    reader.server.respond = respond
    reader.stand_ins["http://localhost:8000/triage"] = f"{reader.server.url}/completions"


def check(reader):
    says(reader, "contlab compare eval.yaml", "7/8", "hosted 4/8")
    says(reader, "contlab compare staging.yaml", "staging 4/8")
