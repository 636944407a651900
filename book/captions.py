"""A Sphinx extension: a figure that a notebook draws takes its alt text as its caption."""

from docutils import nodes
from sphinx.application import Sphinx


def add_captions(app: Sphinx, page: nodes.document, name: str) -> None:
    for index, image in enumerate(list(page.findall(nodes.image))):
        if "cell_output" in image.parent.get("classes", []):
            caption = nodes.caption("", image["alt"])
            image.replace_self(nodes.figure("", image.deepcopy(), caption, ids=[f"figure-{index + 1}"]))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-resolved", add_captions)
    return {"parallel_read_safe": True}
