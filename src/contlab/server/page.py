"""The built page. It holds no data, so it needs no token."""

import mimetypes
from pathlib import Path

from fastapi import APIRouter
from starlette.responses import FileResponse, PlainTextResponse, Response

from contlab.errors import NotFoundError

FOLDER = Path(__file__).parents[1] / "_web"
NOT_BUILT = (
    "The page was not built when contlab was installed; the API works without it. The build needs "
    "the npm registry, and CONTLAB_SKIP_WEB_BUILD unset. In a checkout, run "
    "`uv run --reinstall-package contlab contlab serve`; elsewhere, install contlab again."
)
_FOR_EVER = {"cache-control": "public, max-age=31536000, immutable"}

# The Windows registry may say otherwise, and a browser then shows a blank page.
for _ending, _type in {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}.items():
    mimetypes.add_type(_type, _ending)

router = APIRouter(include_in_schema=False)


def is_built() -> bool:
    return (FOLDER / "index.html").is_file()


@router.api_route("/{path:path}", methods=["GET", "HEAD"])
def page(path: str) -> Response:
    """Every view has a URL, and all of them get the one document."""
    files = {file.relative_to(FOLDER).as_posix(): file for file in FOLDER.rglob("*.*")}
    if path in files:
        return FileResponse(files[path], headers=_FOR_EVER if path.startswith("assets/") else None)
    if path.partition("/")[0] in ("api", "assets"):
        raise NotFoundError("There is nothing at this path. /api/openapi.json lists the routes.")
    return FileResponse(FOLDER / "index.html") if is_built() else PlainTextResponse(NOT_BUILT)
