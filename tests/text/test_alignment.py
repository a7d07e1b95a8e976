import pytest

from hero_data.manifest.gates import Gates
from hero_data.text.alignment import align_texts
from tests.text.harbour import REFERENCE, REWRITE, UNRELATED

ORIGINAL, BODY = " ".join(REFERENCE), " ".join(REWRITE)
MAX_MISSING = Gates().max_missing


def assert_faithful(alignment, expected_text):
    assert (alignment.text, alignment.invented_fraction) == (expected_text, 0)
    assert alignment.missing_fraction < MAX_MISSING


@pytest.fixture(params=["tiny_embedder", "real_embedder"])
def embedder(request):
    return request.getfixturevalue(request.param)


def test_align_texts_needs_no_embeddings_if_words_overlap():
    text = ORIGINAL.replace("The ", "Our ").replace("expect", "predict")
    assert_faithful(align_texts(text, ORIGINAL, embed=None), text)


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        " ".join(REWRITE[::-1]),
        " ".join(
            f"{first[:-1]}, and {second}" for first, second in zip(REWRITE[::2], REWRITE[1::2], strict=True)
        ),
        BODY.replace("winter, Eske", "winter. Eske").replace("project, the", "project. The"),
    ],
    ids=["same order", "reordered", "merged", "split"],
)
def test_align_texts_aligns_faithful_rewrite(embedder, text):
    assert_faithful(align_texts(text, ORIGINAL, embedder), text)


@pytest.mark.parametrize(
    ("prefix", "suffix"),
    [
        ("", " The revised passage has 78 words, close to the 79 that it had before."),
        ("", "\n\nAs a neutral AI language model, I am built to respect privacy. I store nothing."),
        ("", "\n\nIf you'd like, I can make it shorter."),
        ("", "\n\nThis revision keeps the facts but smooths the prose."),
        ("thought\nI need a rewording. Keep each fact.\n", ""),
        ("Sure thing! Check out this more relaxed take:\n\n", "\n\nHow does that sound?"),
    ],
)
@pytest.mark.parametrize("sentence_count", [1, 6])
def test_align_texts_trims_short_unaligned_ends(embedder, prefix, suffix, sentence_count):
    body, reference = " ".join(REWRITE[:sentence_count]), " ".join(REFERENCE[:sentence_count])
    assert_faithful(align_texts(prefix + body + suffix, reference, embedder), body)


def test_align_texts_keeps_free_rewording_of_last_sentence(embedder):
    text = f"{BODY} Fingers crossed!"
    assert align_texts(text, f"{ORIGINAL} We can only hope.", embedder).text == text


@pytest.mark.parametrize("index", [0, 3, 6])
def test_align_texts_keeps_and_measures_long_invented_part(embedder, index):
    text = " ".join(REWRITE[:index] + UNRELATED + REWRITE[index:])
    alignment = align_texts(text, ORIGINAL, embedder)
    assert (
        alignment.text == text
        and alignment.invented_fraction > 0.4
        and alignment.missing_fraction < MAX_MISSING
    )


def test_align_texts_ignores_missing_end_only_for_prefix(embedder):
    first_half, second_half = " ".join(REWRITE[:3]), " ".join(REWRITE[3:])
    assert align_texts(first_half, ORIGINAL, embedder).missing_fraction > MAX_MISSING
    assert align_texts(first_half, ORIGINAL, embedder, is_prefix=True).missing_fraction < MAX_MISSING
    assert align_texts(second_half, ORIGINAL, embedder, is_prefix=True).missing_fraction > MAX_MISSING


def test_align_texts_aligns_synonyms_with_embeddings(real_embedder):
    text = "Physicians cured the sick kids. Their automobile collided with a lorry."
    reference = "Doctors healed ill children. The car crashed into a truck."
    assert_faithful(align_texts(text, reference, real_embedder), text)


def test_align_texts_embeds_bounded_number_of_segments(tiny_embedder):
    batches = []

    def record_batch(segments):
        batches.append(segments)
        return tiny_embedder(segments)

    body = " ".join([BODY] * 500)
    text = f"{body} {UNRELATED[0]}"
    assert align_texts(text, " ".join([ORIGINAL] * 500), record_batch).text == body
    (segments,) = batches
    assert len(segments) <= 512 and sum(map(len, segments)) < 3 * len(text)
