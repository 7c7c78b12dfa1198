"""A report's Markdown as HTML. Raw HTML stays text, no image is fetched, and a link is http(s) or mail."""

from markdown_it import MarkdownIt
from markupsafe import Markup

_BELOW_CARD = 2
"""A report's headings come under the page's own and its card's."""


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


_PARSER = _Parser("js-default").disable("image")


def as_html(text: str) -> Markup:
    tokens = _PARSER.parse(text)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + _BELOW_CARD, 6)}"
        # The page's policy allows no inline style.
        if style := token.attrs.pop("style", None):
            token.attrs["class"] = "num" if "right" in str(style) else ""
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))
