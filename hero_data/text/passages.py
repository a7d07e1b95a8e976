"""Splitting of an article into passages that are translated separately."""

from itertools import accumulate, pairwise

from hero_data.text.sentences import split_sentences
from hero_data.text.tokens import count_tokens


def split_passages(text: str, target_tokens: int) -> list[str]:
    """Split `text` at sentence boundaries into passages of about `target_tokens` that concatenate to it."""
    token_count = count_tokens(text)
    passage_count = round(token_count / target_tokens)
    if passage_count < 2:
        return [text] if text else []
    sentences = split_sentences(text)
    offsets = list(accumulate(map(count_tokens, sentences), initial=0))
    min_tokens = token_count / passage_count / 3
    boundaries = [0]
    for index in range(1, len(sentences)):
        start = offsets[boundaries[-1]]
        # Divide the remaining tokens again, so that one long sentence does not undersize later passages.
        target = start + (token_count - start) / max(1, passage_count - len(boundaries) + 1)
        is_nearest = target - offsets[index] <= offsets[index + 1] - target
        if is_nearest and min(offsets[index] - start, token_count - offsets[index]) >= min_tokens:
            boundaries.append(index)
    return ["".join(sentences[start:end]) for start, end in pairwise([*boundaries, len(sentences)])]
