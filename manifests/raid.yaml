# A corpus in the style of RAID: human and generated text, under four decoding settings and eight attacks.
# It is sized for a laptop's CPU. Copy it, and set your own articles and generators.
name: raid
note: >-
  This is a smoke test, not a training set: it has few articles and a small model.
seed: 0                   # also selects the positions that each attack modifies

sources:                  # each is a domain, with a separate threshold in RAID's metric
  - name: news
    path: demo://news
    credit: News Articles (2017), Harvard Dataverse, doi:10.7910/DVN/GMFCTR
    splits: {train: 8, validation: 2, test: 2}    # for a real corpus, fractions such as 0.8, 0.1 and 0.1

generators:               # with several, leidos-mc and leidos-mw learn to identify the generator
  - name: smollm2
    model: HuggingFaceTB/SmolLM2-360M-Instruct

classes: [human, generated]
decodings: [greedy, sampling, greedy_penalty, sampling_penalty]
attacks:
  - homoglyph
  - zero_width_space
  - whitespace
  - upper_lower
  - number
  - article_deletion
  - insert_paragraphs
  - alternative_spelling

window_tokens: 128        # 512 suits a real detector
match_lengths: false      # true for a real corpus; with this window it would leave one or two sentences
