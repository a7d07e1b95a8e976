def make_text(sentence_count, tokens_per_sentence):
    return " ".join(["It " + "rose " * (tokens_per_sentence - 3) + "again."] * sentence_count)
