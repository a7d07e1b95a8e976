# A corpus for a detector that generalises: varied human text, several model families, varied prompts and
# decodings, and mixed documents. Copy this file, and add your own sources. Each model fits one 40 GB GPU.
name: robust
seed: 0

# Varied human text is the largest known lever against false positives. Add a source for each domain that the
# detector will read, such as essays, fiction, reviews and abstracts, written before 2022.
sources:
  - name: news
    path: demo://news
    credit: News Articles (2017), Harvard Dataverse, doi:10.7910/DVN/GMFCTR

generators:
  - name: qwen3
    model: Qwen/Qwen3-8B
    extra_body: {chat_template_kwargs: {enable_thinking: false}}
  - {name: granite4, model: ibm-granite/granite-4.0-micro}
  - name: smollm3
    model: HuggingFaceTB/SmolLM3-3B
    extra_body: {chat_template_kwargs: {enable_thinking: false}}
  - {name: phi4, model: microsoft/phi-4, splits: [test]}    # measures the detector on an unseen family

decodings:
  - {name: focused, temperature: 0.6, top_p: 0.9}
  - {name: varied, temperature: 1.0, top_p: 0.98, repetition_penalty: 1.1}

classes: [human, generated, humanized, paraphrased, polished, translated, continued, infilled]
languages: [de, zh]

tasks:
  generated:
    prompt:
      - "Write an article on the following title, ensuring that the article consists of approximately \
        {sentences} sentences: {title}"
      - "Write about {sentences} sentences of prose under the title \"{title}\". Use no headings or lists."
      - "You are an experienced writer with a distinctive voice. Write a piece of about {sentences} \
        sentences, titled \"{title}\". Invent names and details where you need them."
      - "{title}\n\nWrite the text that goes with this title, in about {sentences} plain sentences."
  humanized:
    fraction: 0.5
    prompt:
      - "Rewrite this text to make it sound more natural and human-written: {text}"
      - "Rewrite this so that it does not read like AI output. Vary the sentence length, and keep every \
        fact. Reply with the text only.\n\n{text}"
  paraphrased:
    fraction: 0.5
    prompt:
      - "Paraphrase the following article: {text}"
      - "Put this in your own words, and leave nothing out. Reply with the text only.\n\n{text}"
  polished: {fraction: 0.5}
  translated: {fraction: 0.25}

# `detect` undoes homoglyphs and zero-width spaces, so those attacks are not listed.
attacks: [upper_lower, article_deletion, alternative_spelling]
window_tokens: 512
