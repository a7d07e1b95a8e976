"""The `preview` command."""

import shlex
import textwrap
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hero_data.cli.corpus import ManifestName
from hero_data.text.terminal import escape_controls

if TYPE_CHECKING:
    from hero_data.corpus.schema import CorpusRecord
    from hero_data.pipeline.preview import Exchange


def run_preview_command(
    manifest: ManifestName,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help="The build's directory, for the responses. Default: corpus/NAME."),
    ] = None,
    limit: Annotated[int, Option(min=1, help="The number of articles.")] = 2,
    dry_run: Annotated[bool, Option("--dry-run", help="Send no request, and write nothing.")] = False,
    classes: Annotated[
        list[str] | None, Option("--class", help="Preview only this class and its inputs. Repeatable.")
    ] = None,
) -> None:
    """Show each message, response and gate result for a few articles. A build reuses the responses."""
    from hero_data.manifest.schema import load_manifest
    from hero_data.pipeline.preview import get_default_directory, preview_build

    settings = load_manifest(manifest)
    out = out or get_default_directory(settings)
    for preview in preview_build(settings, out, limit, dry_run, classes):
        article = preview.article
        _print_block(f"=== {article.source} {article.original_id} ({article.split})", article.title)
        if not preview.exchanges:
            print("No request applies to this article. Increase --limit to see others.")
        for exchange in preview.exchanges:
            _print_exchange(exchange)
        if preview.records:
            print("\n--- Rows, with [[machine spans]] in mixed text")
        for record in preview.records:
            _print_record(record)
        print()
    print(f"Next: {shlex.join(['hero-data', 'build', manifest, '--out', out])}")


def _print_exchange(exchange: Exchange) -> None:
    position = f"passage {exchange.passage}, step {exchange.step}, attempt {exchange.attempt}"
    print(f"\n--- {exchange.task} by {exchange.generator}: {position}")
    if exchange.system:
        _print_block("system", exchange.system)
    _print_block("user", exchange.prompt)
    if exchange.response is None:
        print("Not sent.")
        return
    _print_block("response", exchange.response)
    if passed_gates := [name for name, detail in exchange.gates.items() if not detail]:
        print(f"passed: {', '.join(passed_gates)}")
    for name, detail in exchange.gates.items():
        if detail:
            _print_block(f"FAILED {name}", detail)


def _print_record(record: CorpusRecord) -> None:
    from hero_data.corpus.schema import Reject
    from hero_data.labels import HUMAN

    qualifiers = [record.generator, record.decoding, record.extent != 1 and record.extent, record.attack]
    heading = ", ".join(map(str, filter(None, [record.label, *qualifiers])))
    if isinstance(record, Reject):
        _print_block(heading, f"REJECTED as {record.reason}: {record.detail}")
    elif len(record.spans) > 1:
        segments = ((record.text[span.start : span.end], span.label) for span in record.spans)
        _print_block(heading, "".join(text if label == HUMAN else f"[[{text}]]" for text, label in segments))
    else:
        _print_block(heading, record.text)


def _print_block(heading: str, text: str) -> None:
    print(escape_controls(f"{heading}:\n{textwrap.indent(text, '    ')}"))
