"""Users' names, made fit for a figure."""

from collections import Counter
from collections.abc import Iterable, Sequence

from stabilize.results.stability import Stability
from stabilize.text import printable

_LONGEST = 40


def literal(name: object, longest: int = _LONGEST) -> str:
    """Text that matplotlib shows as it is. A long name loses its middle, as ends tend to differ."""
    text = printable(name)
    if len(text) > longest:
        tail = longest // 3
        text = f"{text[: longest - tail - 1]}…{text[-tail:]}"
    return text.replace("$", r"\$")


def literals(names: Iterable[object], longest: int = _LONGEST) -> list[str]:
    """As `literal`, but names that would look the same are told apart by their position."""
    texts = [literal(name, longest) for name in names]
    uses = Counter(texts)
    return [text if uses[text] == 1 else f"{text} #{i}" for i, text in enumerate(texts, 1)]


def cluster_names(result: Stability) -> list[str]:
    """The name for each code, then "noise", which the code -1 finds."""
    return [*literals(result.names), "noise"]


def inches_of(texts: Sequence[str]) -> float:
    """About how long the longest text is in print."""
    return 0.056 * max(map(len, texts), default=0)
