"""Selection of the rows to evaluate."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.dataset as ds

from hero_data.corpus import queries
from hero_data.corpus.reader import Corpus
from hero_data.errors import InputError

# Every column that a breakdown may group by.
ROW_COLUMNS = "id source_id source generator label extent decoding attack bleu bleu_bin".split()


@dataclass(frozen=True)
class Selection:
    corpus: Corpus
    split: str
    row_filter: ds.Expression
    rows: pa.Table  # only ROW_COLUMNS and `spans`


def select_rows(
    corpus: Corpus,
    split: str,
    sources: Sequence[str] | None = None,
    include_attacked: bool = True,
    limit: int | None = None,
) -> Selection:
    if split not in corpus.splits:
        available_splits = ", ".join(corpus.splits) or "rejects"
        raise InputError(f"{corpus.directory}: has no `{split}` split, only {available_splits}.")
    row_filter = ds.scalar(True) if include_attacked else queries.IS_UNATTACKED
    if sources:
        names = sorted(queries.count_values(corpus, split, "source"))
        if unknown := set(sources) - set(names):
            raise InputError(
                f"{corpus.directory}: `{split}` has no source `{min(unknown)}`, only {', '.join(names)}."
            )
        row_filter &= queries.build_membership_filter("source", sources)
    row_filter = queries.limit_filter(corpus, split, row_filter, limit)
    schema = pa.schema(map(corpus.rows(split).schema.field, [*ROW_COLUMNS, "spans"]))
    tables = [pa.table(b, schema) for b in queries.iter_batches(corpus, split, schema.names, row_filter)]
    if not tables:
        raise InputError(f"{corpus.directory}: `{split}` has only attacked rows.")
    return Selection(corpus, split, row_filter, pa.concat_tables(tables).combine_chunks())
