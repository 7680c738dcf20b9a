"""MkDocs hooks that make links to files outside docs/ work in the built site.

The pages use plain relative links, such as `../examples/lora.py`, so that they can be read in the repository. Each file
that is linked in this way becomes a page under `repository/`, and the link is rewritten to point there.
"""

import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
SHOWN_AS_IS = (".md", ".png", ".svg")
LINK_TARGET = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def source_folder(file: File) -> Path:
    """Return the folder of the repository that a page's relative links start from."""
    uri = file.src_uri
    return (ROOT / uri.removeprefix("repository/") if uri.startswith("repository/") else DOCS / uri).parent


def site_uri(path: Path) -> str:
    """Return the path in the site of a file of the repository."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    uri = f"repository/{path.relative_to(ROOT).as_posix()}"
    return uri if path.suffix in SHOWN_AS_IS else f"{uri}.md"


def site_content(path: Path) -> str | bytes:
    """Return a Markdown file or a picture as it is, and a page that lists any other file's text or a folder's files."""
    if path.suffix in SHOWN_AS_IS:
        return path.read_bytes()
    text = "\n".join(sorted(child.name for child in path.iterdir())) if path.is_dir() else path.read_text("utf-8")
    title = f"# `{path.relative_to(ROOT).as_posix()}`"
    return f"---\nsearch: {{exclude: true}}\n---\n{title}\n\n````{path.suffix[1:]}\n{text.rstrip()}\n````\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add a page for each linked file outside docs/, and for the files that those pages link to in turn."""
    unread = list(files.documentation_pages())
    while unread:
        file = unread.pop()
        for target in LINK_TARGET.findall(file.content_string):
            path = (source_folder(file) / target).resolve()
            if path.exists() and site_uri(path) not in files.src_uris:
                added = File.generated(config, site_uri(path), content=site_content(path))
                files.append(added)
                if added.is_documentation_page():
                    unread.append(added)
    return files


def on_page_markdown(markdown: str, page: Page, **kwargs: Any) -> str:
    """Point each link at its file's page in the site. A link to no file is left for MkDocs to report."""

    def rewrite(target: re.Match[str]) -> str:
        path = (source_folder(page.file) / target[0]).resolve()
        return posixpath.relpath(site_uri(path), posixpath.dirname(page.file.src_uri)) if path.exists() else target[0]

    return LINK_TARGET.sub(rewrite, markdown)
