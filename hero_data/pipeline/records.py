"""The rows and rejects of one article, from the outcomes of its task graph."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any

from hero_data.corpus.postprocessing import Postprocessor
from hero_data.corpus.schema import CorpusRecord, Reject, Row, compute_row_id
from hero_data.engine.attack_models import load_attack_functions
from hero_data.errors import Incomplete
from hero_data.generation.excerpts import Excerpts
from hero_data.generation.executor import Executor
from hero_data.generation.job import Job
from hero_data.generation.outcomes import HUMAN_OUTPUT, Document, OutputSpec, Pending, Rejection
from hero_data.labels import HUMAN, LabelInfo
from hero_data.manifest.schema import BleuBins
from hero_data.runtime.storage import compute_digest
from hero_data.text.normalization import normalize_text
from hero_data.text.sentences import split_sentences
from hero_data.text.similarity import compute_bleu, compute_edit_ratio, compute_fidelity
from hero_data.text.spans import Span


def iter_job_records(job: Job, executor: Executor) -> Iterator[CorpusRecord]:
    """Yield the records of one article and generator, before post-processing."""
    for output in executor.outputs:
        if isinstance(outcome := executor.run_output(output), Pending):
            raise Incomplete(f"some responses of {job.name} are missing from the cache.")
        yield _create_record(executor.excerpts, job, output, outcome)


def postprocess_article(
    job: Job, excerpts: Excerpts, records: Iterable[CorpusRecord]
) -> Iterator[CorpusRecord]:
    """Yield the final records of an article, given the `records` of all generators. `job` is any job."""
    manifest, graph = job.manifest, job.graph
    postprocessor = Postprocessor(
        seed=manifest.seed,
        labels=graph.label_infos,
        match_lengths=manifest.match_lengths,
        reject_copies="copy" not in manifest.gates.disabled,
        window_tokens=manifest.window_tokens,
        attack_functions=load_attack_functions(manifest.attacks, manifest.gates.embedding_model),
    )
    records = [_create_record(excerpts, job, HUMAN_OUTPUT, Document.from_article(excerpts)), *records]
    if not any(excerpts.article.split in generator.splits for generator in manifest.generators):
        rejection = Rejection("nothing_to_attack", "no generator has this article's split")
        records += (
            _create_record(excerpts, job, OutputSpec(HUMAN, None, name), rejection) for name in graph.attacks
        )
    attacks = [name for name in manifest.attacks if name not in graph.attacks]
    processed = postprocessor.apply_to_article(records, excerpts.prefix, attacks)
    # A text may exist only as the input of another class.
    return (record for record in processed if record.label == HUMAN or record.label in graph.labels)


def _create_record(
    excerpts: Excerpts, job: Job, output: OutputSpec, outcome: Document | Rejection
) -> CorpusRecord:
    article = excerpts.article
    generator, decoding = (None, None) if output.label == HUMAN else (job.generator.name, job.decoding)
    row_id = compute_row_id(article.source_id, output.label, generator, output.extent, decoding)
    columns: dict[str, Any] = {
        "id": compute_digest(row_id, output.attack) if output.attack else row_id,
        "source_id": article.source_id,
        "original_id": article.original_id,
        "source": article.source,
        "split": article.split,
        "title": article.title,
        "label": output.label,
        "generator": generator,
        "extent": output.extent,
        "decoding": decoding,
        "attack": output.attack,
        "raw_text": outcome.raw_text,
    }
    if isinstance(outcome, Rejection):
        return Reject(**columns, reason=outcome.reason, detail=outcome.detail)
    offsets = pairwise(accumulate((len(text) for text, _ in outcome.segments), initial=0))
    if output.label != HUMAN and not output.attack:
        columns |= _measure_document(outcome, job.graph.label_infos[output.label], job.manifest.bleu_bins)
    return Row(
        **columns,
        text=outcome.text,
        spans=tuple(Span(*pair, label) for pair, (_, label) in zip(offsets, outcome.segments, strict=True)),
        title_inferred=article.title_inferred,
        pivot_text=outcome.pivot_text,
        prompt_id=outcome.prompt_id,
        metadata=article.metadata,
    )


def _measure_document(document: Document, info: LabelInfo, bleu_bins: BleuBins) -> dict[str, Any]:
    """Return the columns that describe the machine segment of `document`."""
    text = normalize_text(next(text for text, label in document.segments if label != HUMAN))
    if info.kind == "generated":
        return {"sentences_asked": document.sentence_count, "sentences_written": len(split_sentences(text))}
    original = normalize_text(document.original)
    columns: dict[str, Any] = {"edit_ratio": compute_edit_ratio(text, original)}
    if info.parent == HUMAN:
        columns["fidelity"] = compute_fidelity(text, original)
    if info.kind == "translated":
        bleu = compute_bleu(text, original)
        columns |= {"bleu": bleu, "bleu_bin": bleu_bins.get_bin_name(bleu)}
    return columns
