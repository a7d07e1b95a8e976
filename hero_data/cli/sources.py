"""The `read` command."""

import sys
from typing import Annotated

from typer import Argument, Context, Option

from hero_data.cli.options import Delimiter, Encoding, Sheet, TextColumn


def run_read_command(
    context: Context,
    path: Annotated[str, Argument(help="A file, directory, glob or URL, or demo://news.")],
    format: Annotated[str | None, Option(help="Such as csv, jsonl or wikitext. Default: by suffix.")] = None,
    encoding: Encoding = "utf-8",
    delimiter: Delimiter = None,
    sheet: Sheet = None,
    text_column: TextColumn = None,
    title_column: Annotated[str | None, Option(help="The name of the title column.")] = None,
    id_column: Annotated[str | None, Option(help="The name of the id column.")] = None,
    hub_config: Annotated[str | None, Option(help="A Hugging Face data set's configuration.")] = None,
    hub_split: Annotated[str | None, Option(help="A Hugging Face data set's split. Default: all.")] = None,
    min_words: Annotated[int | None, Option(help="Skip articles with fewer words.")] = None,
    max_article_tokens: Annotated[
        int | None, Option(min=64, help="Truncate longer articles at a sentence boundary.")
    ] = None,
    drop_recurring_lines: Annotated[bool, Option(help="Remove lines that recur across the source.")] = True,
) -> None:
    """Print articles as a build would read them, as JSON Lines. Skipped records go to standard error."""
    import orjson

    from hero_data.sources.article import Article
    from hero_data.sources.read import read_articles

    article_count = skipped_count = 0
    for record in read_articles(**context.params):
        if isinstance(record, Article):
            article_count += 1
            row = {"id": record.original_id, "title": record.title, "text": record.text}
            sys.stdout.buffer.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
        else:
            skipped_count += 1
            message = f"Skipped {record.location} (id {record.original_id}): {record.reason}: {record.detail}"
            print(message, file=sys.stderr)
    sys.stdout.flush()
    print(f"{article_count:,} articles, {skipped_count:,} skipped", file=sys.stderr)
