# A smoke test for a CPU with 16 GB of memory: a few real news articles, a small model and a small window.
# Copy this file to start your own. Paths are relative to it, and docs/manifest.md lists every key.
name: demo
note: >-                  # shown on the dataset card and in the build's summary
  This is a smoke test: it has too few articles to train a useful detector.
seed: 2                   # selects the articles and their splits

sources:
  - name: news
    path: demo://news     # or your own file, directory, glob or URL; see docs/sources.md
    credit: News Articles (2017), Harvard Dataverse, doi:10.7910/DVN/GMFCTR
    splits: {train: 1, validation: 1, test: 1}    # counts; fractions such as 0.8 work too

generators:
  - name: smollm3
    model: HuggingFaceTB/SmolLM3-3B    # on vLLM if it is installed, else on transformers serve
    sampling: {temperature: 0.5}
    extra_body: {chat_template_kwargs: {enable_thinking: false}}

window_tokens: 48         # generate only this many tokens of each text; 512 suits a real detector
match_lengths: false      # true for a real corpus; with this window it would leave one sentence
