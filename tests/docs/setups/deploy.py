import shlex

from tests.support.sshd import free_ports

INTEGRATION = True


def set_up(reader):
    """A real sshd, with stand-ins for vLLM and the GPU."""
    host = reader.fixture("host")
    reader.monkeypatch.setattr("contlab.deploy.slots._SECONDS_TO_ANSWER", 120)
    place = ["--folder", host.folder, "--trust", host.fingerprint, "--port", free_ports()]
    reader.stand_ins["me@gpu-box"] = shlex.join(map(str, ["gpu-box", *place]))
    reader.stand_ins["Qwen/Qwen3-0.6B"] = host.model("small")
