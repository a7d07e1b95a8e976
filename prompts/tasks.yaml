# The bundled classes. docs/tasks.md explains the keys; a manifest's `tasks` add to these, or change them.

tasks:
  # HERO, section 3.2.2, in the paper's wording.
  generated:
    kind: generated
    input: title
    prompt: >-
      Write an article on the following title, ensuring that the article consists of approximately
      {sentences} sentences: {title}

  humanized:
    kind: edited
    input: generated
    prompt: "Rewrite this text to make it sound more natural and human-written: {text}"

  paraphrased:
    kind: edited
    prompt: "Paraphrase the following article: {text}"
    use_extents: true

  translated:               # one class for each pivot language, such as translated_zh
    kind: translated
    scope: passages
    prompt: "Translate the following article into {language}: {text}"
    steps: [{language: pivot}, {language: en}]

  # Beyond the paper. A manifest selects these in `classes`.
  polished:                 # from light to heavy editing
    kind: edited
    prompt:
      - "Lightly edit this text for clarity, keeping most of its wording. Reply with the text only.\n\n{text}"
      - "Polish the wording and flow of this text. Keep every fact. Reply with the text only.\n\n{text}"
      - "Edit this text so that it reads as more professional. Keep every fact and about the same length. \
        Reply with the text only.\n\n{text}"
      - "Revise this text thoroughly: improve its sentence structure and vocabulary, but keep every fact \
        and about the same length. Reply with the text only.\n\n{text}"
    gates: {max_copied: 0.9}

  continued:
    kind: generated
    scope: suffix
    prompt:
      - "Continue this text with about {sentences} more sentences in the same style. \
        Reply with the continuation only.\n\n{text}"
      - "{text}\n\nWrite the next {sentences} sentences of the text above. Do not repeat any of it, \
        and do not comment on it."
      - "Here is the beginning of a text titled \"{title}\":\n\n{text}\n\nPick up where it stops, in the \
        author's voice, for about {sentences} sentences. Output only the new sentences."

  infilled:
    kind: generated
    scope: span
    prompt:
      - "{text}\n\nIn the text above, [...] marks a gap. Write {sentences} new sentence(s) that fit the gap. \
        Reply with the new text only."
      - "Beginning:\n{before}\n\nEnding:\n{after}\n\nWrite {sentences} sentence(s) to go between the \
        beginning and the ending, in the same style. Do not repeat either part. Output only the new text."
      - "I am writing \"{title}\", and need {sentences} more sentence(s) at [...] in my draft.\n\n{text}\n\n\
        Give me only the new text, with no introduction."

# The defaults of a manifest's keys.
classes: [generated, humanized, paraphrased, translated]
languages: [zh, ru, es, fr]

# The attacks that a generator writes. Each is applied to every row.
attacks:
  paraphrase:
    kind: edited
    prompt: "Say the same in other words, at about the same length. Reply with the text only.\n\n{text}"

# The task whose prompt each file of a manifest's `prompts` directory replaces.
prompt_files: {generate: generated, humanize: humanized, paraphrase: paraphrased, translate: translated}
