# The corpus of the HERO paper: six sources, five generators, full articles.
# Copy this file next to a `data` directory that contains the sources; docs/sources.md says where to get each.
name: hero
seed: 0

sources:
  - name: goodnews
    format: goodnews
    path: data/goodnews/captioning_dataset.json
    splits: {train: 8000, validation: 2000, test: 2000}
  - name: visualnews
    format: visualnews
    path: data/visualnews/origin/data.json
    splits: {test: 2000}
  # The paper uses every article of these four: 1,000, 1,000, 1,000 and 60.
  - {name: essay, format: ghostbuster, path: data/ghostbuster/essay, splits: {test: 1.0}}
  - {name: wp, format: ghostbuster, path: data/ghostbuster/wp, splits: {test: 1.0}}
  - {name: reuters, format: ghostbuster, path: data/ghostbuster/reuter, splits: {test: 1.0}}
  - {name: wikitext, format: wikitext, path: data/wikitext/wiki.test.raw, splits: {test: 1.0}}

# The paper states two temperatures, and otherwise uses each model's defaults.
# corpus.json records the effective values.
generators:
  - name: llama3
    model: meta-llama/Meta-Llama-3-8B-Instruct    # gated: needs access and HF_TOKEN
    sampling: {temperature: 0.6, top_p: 0.9}
  - name: qwen1.5
    model: Qwen/Qwen1.5-7B-Chat
    splits: [test]
  - name: qwen2.5
    model: Qwen/Qwen2.5-7B-Instruct
    splits: [test]
  - name: stablelm2
    model: stabilityai/stablelm-2-12b-chat        # its context of 4,096 makes long articles `too_long`
    sampling: {temperature: 0.7}
    splits: [test]
  - name: chatglm3
    model: zai-org/chatglm3-6b
    trust_remote_code: true
    sampling: {temperature: 0.8, top_p: 0.8}      # the defaults in the model's chat code
    splits: [test]
    # Its tokenizer may need an older transformers than hero-data or the current vLLM installs.
    tokenizer: estimate
    # engine: {executable: ~/older-vllm/bin/vllm}

# The paper has no passages, window or length matching.
passage_tokens: null
window_tokens: null
match_lengths: false

# The paper has no gates. Reject only invalid responses, so that its BLEU bins keep copies and poor translations.
gates:
  disabled: [commentary, copy, too_short, too_long, placeholder, low_fidelity]
