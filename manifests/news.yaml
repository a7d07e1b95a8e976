# All of the demo news with an ungated model that fits one GPU of 24 GB.
# Copy this file to start your own. Paths are relative to it, and docs/manifest.md lists every key.
name: news
seed: 0

sources:
  - name: news
    path: demo://news     # or your own file, directory, glob or URL; see docs/sources.md
    credit: News Articles (2017), Harvard Dataverse, doi:10.7910/DVN/GMFCTR
    splits: {train: 0.8, validation: 0.1, test: 0.1}

generators:
  - name: qwen2.5
    model: Qwen/Qwen2.5-7B-Instruct
    # Unset sampling parameters take the model's defaults.
    sampling: {temperature: 0.7}
    # fp8: true             # faster on a recent GPU, but it changes the model's text
    # context: 8192
    # engine:
    #   tensor_parallel_size: 2
    #   args: [--gpu-memory-utilization, 0.85]    # any other argument of `vllm serve`

  # A running server, a hosted service or Ollama instead:
  # - name: hosted
  #   model: llama3.1:8b
  #   base_url: http://127.0.0.1:11434/v1
  #   api_key_env: MY_KEY     # the name of an environment variable, never the key itself
  #   splits: [test]          # a generator that the detector is not trained on

languages: [zh, ru, es, fr]
passage_tokens: 100       # translate in passages of about this many tokens; null translates full articles
window_tokens: 512        # generate only what a 512-token detector reads; null generates full articles
match_lengths: true       # truncate an article's classes to a common length
