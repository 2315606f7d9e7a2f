"""Text and notebook displays made from one list of facts."""

from abc import ABC, abstractmethod
from html import escape


class Displayed(ABC):
    """Shows `_facts` as aligned text, or as a table in a notebook."""

    @abstractmethod
    def _facts(self) -> dict[str, str]: ...

    def __repr__(self) -> str:
        facts = self._facts()
        width = max(map(len, facts))
        return "\n".join([type(self).__name__, *(f"  {name:<{width}}  {fact}" for name, fact in facts.items())])

    def _repr_html_(self) -> str:
        left = 'style="text-align: left"'
        rows = "".join(
            f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(fact)}</td></tr>"
            for name, fact in self._facts().items()
        )
        # The classes keep MathJax away from dollar signs in a user's labels.
        table = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{table}<caption {left}><b>{type(self).__name__}</b></caption>{rows}</table>"
