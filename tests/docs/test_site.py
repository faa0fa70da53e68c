"""The manual builds as a site, with a current reference and no broken link."""

import json
import re
from pathlib import Path

from markdown.extensions.toc import slugify
from mkdocs.commands.build import build
from mkdocs.config import load_config

from tests.docs import reference
from tests.docs.pages import ROOT, pages


def test_the_reference_is_current():
    stale = [
        path.name for path, text in reference.written().items() if path.read_text("utf-8") != text
    ]
    assert stale == [], "Run `python -m tests.docs.reference`."


def test_the_site_builds_and_its_search_holds_every_page():
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(Path("site").resolve())))
    index = json.loads(Path("site/search/search_index.json").read_text("utf-8"))
    searched = {entry["location"].partition("#")[0] for entry in index["docs"]}
    assert searched == {f"{page.name}.html" for page in pages()}


def test_links_from_outside_the_site_lead_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("examples/*/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name
            assert target.exists(), f"{page}: {name}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
                assert anchor in [slugify(each, "-") for each in headings], f"{page}: {anchor}"
