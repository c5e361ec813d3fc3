"""Put the report's parts in order, and fill in the template."""

import re
from typing import Any, NamedTuple

import jinja2

from stabilize.report import captions, facts, tables
from stabilize.report.figures import Rendered
from stabilize.report.subject import featured
from stabilize.results.comparison import Comparison
from stabilize.results.references import cited_in
from stabilize.results.stability import Stability
from stabilize.text import printable


class Exhibit(NamedTuple):
    """A table or a figure, with its caption."""

    title: str
    guide: str
    table: tables.Table | None = None
    figure: Rendered | None = None


class Section(NamedTuple):
    """A heading, with what stands under it."""

    heading: str
    exhibits: list[Exhibit]
    lead: list[str]


def render_page(result: Stability | Comparison, figures: dict[str, Rendered]) -> str:
    """The whole HTML file. It depends on the result alone, and not on when it is made."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stabilize.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    methods = result.methods()
    return environment.get_template("report.html").render(
        title=facts.title(result),
        origin=result.origin,
        finding=_with_headline(result.finding),
        analysed=facts.analysed(result),
        sections=[section for section in _sections(result, figures) if section.exhibits],
        notes=result.notes,
        methods=methods,
        references=[str(work) for work in cited_in(methods).values()],
        reproduction=facts.reproduction(result),
    )


def _with_headline(finding: list[str]) -> list[str]:
    """The first line is set large, so it is kept to one sentence."""
    return [*re.split(r"(?<=[a-z]{4}\.) (?=[A-Z])", finding[0], maxsplit=1), *finding[1:]]


def _sections(result: Stability | Comparison, figures: dict[str, Rendered]) -> list[Section]:
    def table(name: str, subject: Any) -> list[Exhibit]:
        made = getattr(tables, name)(subject)
        has_content = len(made.columns) > 1 and made.columns[0].cells
        return [Exhibit(*captions.TABLES[name], table=made)] if has_content else []

    def drawn(*names: str) -> list[Exhibit]:
        return [Exhibit(*captions.FIGURES[n], figure=figures[n]) for n in names if n in figures]

    sections, clustering, of_whom, lead = [], featured(result), "", []
    if isinstance(result, Comparison):
        exhibits = [
            *table("candidates", result),
            *drawn("sweep", "cluster_tree", "ranking", "differences"),
            *([] if result.grid else table("recurring", result)),
            *table("candidate_indices", result),
            *table("choices", result),
        ]
        sections.append(Section("The candidates", exhibits, []))
        if clustering is not None:
            of_whom, lead = f" of {result.label(result.best)}", clustering.finding
    if clustering is None:
        return sections
    clusters = [
        *table("verdicts", clustering),
        *drawn("jaccard"),
        *table("fates", clustering),
        *drawn("flow", "consensus", "cluster_map", "stability_map"),
    ]
    whole = [
        *table("agreement", clustering),
        *drawn("agreement", "contingency"),
        *table("indices", clustering),
    ]
    outcome = [] if clustering.downstream is None else [repr(clustering.downstream)]
    return [
        *sections,
        Section(f"The clusters{of_whom}", clusters, lead),
        Section(f"The clustering{of_whom} as a whole", whole, outcome),
    ]
