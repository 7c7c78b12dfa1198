"""Sound documents with a few mistakes in them, which get much further into a reader than noise does."""

from hypothesis import strategies as st
from lxml import etree


@st.composite
def edited_xml(draw, sound, words):
    root = etree.fromstring(sound)
    for _ in range(draw(st.integers(1, 3))):
        nodes = list(root.iter())
        node, other = (nodes[draw(st.integers(0, len(nodes) - 1))] for _ in range(2))
        match draw(st.sampled_from(["drop", "copy", "rename", "text", "set", "unset"])):
            case "drop" if node is not root:
                node.getparent().remove(node)
            case "copy":
                other.append(etree.fromstring(etree.tostring(node, with_tail=False)))
            case "rename" if node is not root:
                node.tag = other.tag
            case "text":
                node.text = draw(words)
            case "set":
                node.set(draw(st.sampled_from([*node.attrib, "name"])), draw(words))
            case "unset":
                node.attrib.clear()
    return etree.tostring(root)


@st.composite
def edited_text(draw, sound, words):
    """Words take the place of a value in «», or go in anywhere, over a few characters or none."""
    parts = sound.replace("»", "«").split("«")
    for _ in range(draw(st.integers(1, 2))):
        parts[draw(st.sampled_from(range(1, len(parts), 2)))] = draw(words)
    text = "".join(parts)
    if draw(st.integers(0, 3)) == 3:
        place = draw(st.integers(0, len(text)))
        text = text[:place] + draw(words) + text[place + draw(st.integers(0, 3)) :]
    return text.encode()
