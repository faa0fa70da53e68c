import os
from pathlib import Path

INTEGRATION = True


def set_up(reader):
    tools, repository = Path("tools").resolve(), reader.fixture("repository")
    reader.stand_ins["uv tool install ."] = f"uv tool install {repository}"
    reader.stand_ins["contlab "] = f"{tools}/bin/contlab "
    for name, value in {
        "UV_TOOL_DIR": tools,
        "UV_TOOL_BIN_DIR": tools / "bin",
        "CONTLAB_SKIP_WEB_BUILD": 1,  # the wheel's own test builds it
        "PATH": os.environ["PATH"].partition(os.pathsep)[2],  # no environment of ours
    }.items():
        reader.monkeypatch.setenv(name, str(value))
