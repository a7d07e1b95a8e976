"""A tiny encoder, and a corpus in which each class has a distinct marker word."""

import random

from hero_data.corpus.directory import lock_corpus_directory
from hero_data.corpus.schema import Row, compute_row_id
from hero_data.corpus.writer import publish_corpus
from hero_data.runtime.storage import compute_digest
from tests.paper_labels import HUMAN, LABELS, PARAPHRASED, TRANSLATED

WORDS = "the people of this town said that they would build their new school and harbour with money".split()
MARKER_WORDS = dict(
    zip(LABELS, "river window garden market winter letter mountain kitchen".split(), strict=True)
)


def generate_text(label, word_count=24, seed=0):
    rng = random.Random(f"{label} {seed}")
    selected = [MARKER_WORDS[label] if rng.random() < 0.4 else rng.choice(WORDS) for _ in range(word_count)]
    return " ".join(
        " ".join(selected[start : start + 8]).capitalize() + "." for start in range(0, word_count, 8)
    )


def generate_mixed_text(*parts, seed=0):
    """Return a text of (label, sentence count) `parts`, and the offsets of those that are not human."""
    rng, text, offsets = random.Random(seed), "", []
    for label, sentence_count in parts:
        words, start = WORDS[:8] if label == HUMAN else WORDS[8:], len(text)
        text += "".join(f"{' '.join(rng.choices(words, k=7)).capitalize()}. " for _ in range(sentence_count))
        offsets += [] if label == HUMAN else [(start, len(text) - 1)]
    return text.rstrip(), offsets


def make_backbone(directory, family="distilbert"):
    import torch
    import transformers

    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *WORDS, *MARKER_WORDS.values()]
    transformers.BertTokenizer(vocab={word: i for i, word in enumerate(vocabulary)}).save_pretrained(
        directory
    )
    sizes = {"hidden_size": 32, "hidden_dim": 16, "intermediate_size": 16, "max_position_embeddings": 514}
    sizes |= {"vocab_size": len(vocabulary), "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.AutoConfig.for_model(family, pad_token_id=0, initializer_range=0.1, **sizes)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    return str(directory)


def make_classifier(directory, labels):
    """Save a third-party classifier with random weights."""
    import transformers

    make_backbone(directory)
    auto_class = transformers.AutoModelForSequenceClassification
    auto_class.from_pretrained(directory, id2label=dict(enumerate(labels))).save_pretrained(directory)
    return str(directory)


def make_row(article_index, split, label, generator="writer", word_count=24, source="town", **fields):
    source_id, generator = compute_digest(split, article_index, source), None if label == HUMAN else generator
    text = generate_text(label, word_count, f"{source_id} {generator}")
    if label == PARAPHRASED:
        fields = {"extent": 1.0} | fields
    if label in TRANSLATED:
        fields = {
            "bleu": 10.0 * (article_index % 9),
            "bleu_bin": "low" if article_index % 9 < 3 else "high",
        } | fields
    return Row(
        id=compute_row_id(source_id, label, generator, fields.get("extent"), attack=fields.get("attack")),
        source_id=source_id,
        original_id=str(article_index),
        source=source,
        split=split,
        title=None,
        label=label,
        generator=generator,
        text=text,
        raw_text=text,
        **fields,
    )


def make_rows(labels=LABELS, word_count=24, **article_counts):
    """`article_counts` has the number of articles by split name."""
    return [
        make_row(article_index, split, label, word_count=word_count)
        for split, count in article_counts.items()
        for article_index in range(count)
        for label in labels
    ]


def make_corpus(location, rows, name="town"):
    with lock_corpus_directory(location) as directory:
        publish_corpus(directory, rows, {"name": name})
    return location
