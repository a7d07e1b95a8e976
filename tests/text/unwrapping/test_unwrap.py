import pytest

from hero_data.text.unwrapping.unwrap import unwrap_response

TITLE = "Harbour wall to be rebuilt"
INPUT_TEXT = "The town will rebuild its harbour wall. Storms broke it twice last winter. Work starts in May."
EN = "A new sea wall is coming to the port. Two gales wrecked the old one.\n\nBuilders arrive in spring."
ES = "El pueblo reconstruirá su dique. Las tormentas lo rompieron dos veces.\n\nLas obras empiezan en mayo."
FR = "La ville va reconstruire sa digue. Les tempêtes l'ont brisée deux fois.\n\nLes travaux débutent en mai."
RU = "Город восстановит стену гавани. Штормы дважды разрушали её.\n\nРаботы начнутся в мае."
ZH = "该镇将重建港口围墙。去年冬天，风暴两次将其摧毁。\n\n工程将于五月开始。"
PROMPT = f"Paraphrase the following article: {INPUT_TEXT}"

PREAMBLES = {
    EN: [
        "Here is the paraphrased article:",
        "Here's a paraphrased version of the article:",
        "Here’s a rewritten version of the text that sounds more natural and human-written:",
        "Sure! Here's the translation of the article into English:",
        "Sure, I'd be happy to help! Here is the English translation:",
        "Certainly!",
        "Of course.\n\nBelow is the revised text:",
        "Here is the translation of the Chinese article:",
        "Here is the article translated into English:",
        "Here is the article in English:",
        "Here is an article with approximately 12 sentences:",
        "Here is a 12-sentence article on the topic:",
        'Here is an article on the title "Harbour wall: what next?":',
        'Here is a 300 word story for the prompt "A wall falls. Nobody hears it."',
        "Here is the translation.",
        "Here's my take on it:",
        "Here you go:",
        "Here is a livelier version of the harbour notice, with more vivid language:",
        "I will write an original 300-word article for you.",
        "Okay, let's rewrite this to sound more natural.",
        "Please find the translation below:",
        "What a tale!\n\nHere is the translation:",
        "Okay, here's a more casual way to say it:",
        "The following is a paraphrase of the article:",
        "The article can be paraphrased as follows:",
        "The English translation of the given text is:",
        "The translation is as follows:",
        'The abstract for the paper titled "Walls" could be:',
        "I've rewritten the text to make it sound more natural.",
        "I'd be happy to paraphrase the article for you.",
        "Sure, I can help with that. Here's the text with a more relaxed tone:",
        "This is the translated text:",
        "Translation:",
        "**English Translation:**",
        "### Paraphrased Article",
        "[Translation]",
        "Rewritten text:\n\n---",
        "Title: A Wall Against the Sea",
        "**A Wall Against the Sea**",
        "# A wall against the sea\n\n## What happened",
        '"A Wall Against the Sea"',
        "Will the Wall Hold This Time?",
        "Port gets its wall back",
        TITLE,
        f"**{TITLE}.**",
        "Here is the article:\n\n**Title:** A Wall\n\nBy Jane Roe\n\nIntroduction:",
        "Paraphrase the following article:",
        PROMPT,
        f"Original: {INPUT_TEXT}\n\nParaphrase:",
        "<think>\nThe user wants a paraphrase. Here is my plan.\n</think>",
        "The user wants a paraphrase, so I will reword it.\n</think>",
        "<|start_header_id|>assistant<|end_header_id|>",
        f"<|im_start|>user\n{PROMPT}<|im_end|>\n<|im_start|>assistant",
        "<|channel|>analysis<|message|>Reword it.<|end|><|start|>assistant<|channel|>final<|message|>",
        f"<s>[INST] {PROMPT} [/INST]",
        "assistant",
        "以下是文章的英文翻译：",
        "Aquí está la traducción al inglés:",
    ],
    ES: [
        "Here is the translation of the article into Spanish:",
        "¡Claro! Aquí tienes la traducción al español:",
        "Aquí te dejo el artículo traducido:",
        "A continuación, se presenta la traducción del artículo:",
        "El artículo traducido al español es el siguiente:",
        "La traducción del texto al español sería:",
        "Traducción:",
        "**Título: Un dique nuevo**",
    ],
    FR: [
        "Voici la traduction de l'article en français :",
        "Bien sûr ! Voici l’article traduit en français :",
        "Voici une traduction possible :",
        "L'article traduit en français :",
        "Traduction en français :",
    ],
    RU: [
        "Вот перевод статьи на русский язык:",
        "Конечно! Вот переведённый текст:",
        "Ниже представлен перевод статьи:",
        "Перевод статьи на русский язык:",
        "Статья на русском языке:",
        "Перевод:",
    ],
    ZH: [
        "以下是文章的中文翻译：",
        "好的，这是翻译后的文章：",
        "当然可以！下面是译文。",
        "翻译如下：",
        "【译文】",
        "中文：",
    ],
}
POSTAMBLES = {
    EN: [
        "Let me know if you'd like any changes!",
        "I hope this helps! Let me know if you have any other questions.",
        "Hope that helps.",
        "I hope this rewritten version meets your needs.",
        "Would you like me to make it shorter?",
        "Feel free to adjust it as needed.",
        "If you need anything else, just let me know.",
        "Note: I kept the names as they were.",
        "(Note: The original article is in Chinese.)",
        "*Translator's note: a harbour wall is also called a mole.*",
        "Please note that the translation may not be perfect.",
        "Please note that this article is fictional.",
        "I made the following changes:\n\n* Shorter sentences\n* Plainer words\n\nHope this helps!",
        "I made some changes to make it sound more natural, such as:\n\n1. Shorter sentences.",
        "**Changes made:**\n- Shorter sentences.\n- Plainer words.",
        "I tried to keep the original meaning while using a more conversational tone.",
        "This version uses plainer words while preserving the original meaning.",
        "---\n\nThis paraphrase retains the key points of the original article.",
        "Or, in a more casual tone:\n\nThe port is getting a wall, folks.",
        "(120 words)",
        "(Translated from Chinese)",
        "If you'd like, I can make it shorter.",
        "### Key Improvements\n- Plainer words.",
        "Word count: 120",
        "**Word Count:** approximately 120 words",
        "(This article consists of 3 sentences.)",
        "[End of article]",
        "<|eot_id|>",
        "<|im_end|>\n<|im_start|>user\nThanks!",
        "<|user|>\nNow into French.",
        "</s>",
    ],
    ES: [
        "Nota: he mantenido los nombres propios.",
        "(Nota del traductor: «dique» es un término náutico.)",
        "Espero que esto te ayude.",
        "¡Espero que te sea útil! Si necesitas algo más, avísame.",
        "Note: I translated the names too.",
        "This translation keeps the facts.",
    ],
    FR: [
        "Remarque : j'ai conservé les noms propres.",
        "Note du traducteur : « digue » est un terme marin.",
        "J'espère que cela vous aide !",
        "N'hésitez pas à me demander d'autres traductions.",
        "Veuillez noter que cette traduction n'est pas littérale.",
    ],
    RU: [
        "Примечание: имена оставлены без изменений.",
        "(Примечание переводчика: это морской термин.)",
        "Надеюсь, это поможет!",
        "Если у вас есть вопросы, дайте мне знать.",
        "Обратите внимание, что перевод не дословный.",
    ],
    ZH: [
        "注：人名采用音译。",
        "Translation:\n\nThe town will build its wall again.",
        "（译者注：港口围墙即防波堤。）",
        "希望这个翻译对您有所帮助！",
        "如果您还有其他问题，请随时告诉我。",
        "请注意，以上翻译仅供参考。",
    ],
}
CONTENT_ONLY_TEXTS = [
    'Here is what the mayor said:\n\n"We will rebuild."',
    "Here are the five towns that flooded:\n\nAsh, Bray, Cole, Dunn and Eske.",
    "Here is the full text of the letter:\n\nWe will rebuild.",
    "Here is the story of how the wall fell:\n\nIt rained.",
    "Here is the mayor's version of events:\n\nIt rained.",
    "Here's the thing: nobody checked the wall.\n\nIt fell.",
    "This is the story of a wall.\n\nIt fell.",
    "Sure, the wall was old. But it had stood for a century.\n\nThen it fell.",
    "Of course.\n\nShe had known all along.",
    "Okay. Breathe. The wall will hold.\n\nIt did not.",
    "The wall fell on Monday. Here's a summary:\n\nIt rained.",
    "Translation is a lonely trade.\n\nShe took it up at sixty.",
    "The revised text of the bill says:\n\nEvery port needs a wall.",
    "The English version sold a million copies.\n\nNobody read it.",
    "I translated for the mayor that day.\n\nHe spoke for an hour.",
    "Article 50 was triggered in March.\n\nTalks began in June.",
    "Dear Sam,\n\nThe wall is down.\n\nYours ever,\nAlex",
    'The wall fell.\n\n"Let me know if you need sandbags," the mayor said.',
    "The wall fell.\n\nI hope the town recovers.",
    "The wall fell.\n\nI tried to hold it up. I made no difference.",
    "The wall fell.\n\nThe revised text was adopted by the council on Monday.",
    "The wall fell.\n\nNote that the tide was the highest since 1953.",
    "The wall fell.\n\nHis statement ran to 300 words.",
    "The wall fell.\n\nIn the end, nobody was hurt.",
    '"We will rebuild," she said. "Starting now."',
    "'Twas a wall that belonged to the fishers'",
    "The wall fell.\n\n(Like this? There is more on my site)",
    "Run!\n\nThe wall was coming down.",
    "We study how harbour walls fail under the repeated load of winter storms in the\nNorth Sea.",
    "It cost 2 * 3 million, said @harbour_watch_uk, and f***ing leaked. #wall",
    "The tag <script>alert(1)</script> was painted on it.",
]


def list_cases(wrappers_by_body):
    return [(body, wrapper) for body, wrappers in wrappers_by_body.items() for wrapper in wrappers]


def unwrap_with_prompt(response):
    return unwrap_response(response, prompt=PROMPT, input_text=INPUT_TEXT, title=TITLE)


@pytest.mark.parametrize(("body", "preamble"), list_cases(PREAMBLES))
def test_unwrap_response_removes_preamble(body, preamble):
    assert unwrap_with_prompt(f"{preamble}\n\n{body}") == body


@pytest.mark.parametrize(("body", "postamble"), list_cases(POSTAMBLES))
def test_unwrap_response_removes_postamble(body, postamble):
    assert unwrap_with_prompt(f"{body}\n\n{postamble}") == body


@pytest.mark.parametrize(
    ("prefix", "body", "suffix"),
    [
        ("Here is the translation: ", ES, ""),
        ("Sure! Here is the paraphrased article. ", EN, " I hope this helps!"),
        ("From Chinese, this can be translated into English as: ", EN, ""),
        ('"Translated into English:\n\n', EN, '"'),
        ("", FR, "\n\nL'article est maintenant traduit en français."),
        ("Abstract: ", EN, " (14 words)"),
        ("", EN, " (Note: I kept the names.)"),
        ("", EN, " Note: I kept the names."),
        ("", EN, " I hope this helps! Let me know if you need more."),
        ("翻译：", ZH, "（注：人名采用音译。）"),
        ('Here is the rewrite:\n\n"', EN, '"\n\nLet me know if that works.'),
        ("« ", FR, " »"),
        ("“", ZH, "”"),
        ('"', 'She said "rebuild it" twice. They did.', '"'),
        ('"', EN, ""),
        ('"\n', EN, ""),
        ("```text\n", EN, "\n```"),
        ("", EN, "assistant\n\nI'm glad to help."),
    ],
)
def test_unwrap_response_removes_inline_wrapper(prefix, body, suffix):
    assert unwrap_with_prompt(prefix + body + suffix) == body


@pytest.mark.parametrize("text", CONTENT_ONLY_TEXTS)
def test_unwrap_response_preserves_content(text):
    assert unwrap_response(text) == text
    assert unwrap_with_prompt(text) == text


@pytest.mark.parametrize(
    ("input_text", "response"),
    [
        ("Here is a translation:\n\nWe will rebuild.", "Voici une traduction :\n\nNous reconstruirons."),
        ("这是一份译文：\n\n我们将重建。", "Here is a translation:\n\nWe will rebuild."),
        ("It fell. Note: all sums are in euros.", "Se cayó.\n\nNota: todas las cifras son en euros."),
        ("It fell. Let me know if you saw it.", "Elle est tombée.\n\nDites-moi si vous l'avez vue."),
        ('"The wall fell. We ran."', '"Le mur est tombé. Nous avons couru."'),
        ("Se cayó. ¿Qué les parece?", "It fell.\n\nHow does that sound?"),
        ("Of course! It had to fall.", "¡Por supuesto!\n\nTenía que caer."),
        ("Models end with <|im_end|> as a rule.", "As a rule, <|im_end|> ends a model's turn."),
    ],
)
def test_unwrap_response_preserves_only_wrappers_present_in_input(input_text, response):
    assert unwrap_response(response, input_text=input_text) == response
    wrapped = f"Here is the translation:\n\n{response}\n\nI hope this helps!"
    assert unwrap_response(wrapped, input_text=input_text) == response


@pytest.mark.parametrize("note", ["Note: all sums are in euros.", "I made some changes:\n\nI moved uphill."])
def test_unwrap_response_preserves_note_without_prompt(note):
    assert unwrap_response(f"{EN}\n\n{note}") == f"{EN}\n\n{note}"


def test_unwrap_response_strips_markdown():
    response = (
        "The **old** wall, *built* in `1820`, fell &amp; sank.\n\n## The cost\n\n"
        "- It took [two boats](https://example.org/boats).\n2. It took _a shed_.\n\n***\n\n"
        "**What Comes Next**\n\n> We rebuild.\n\n**We will not give up**\n\nConclusion: It is gone."
    )
    assert unwrap_response(response) == (
        "The old wall, built in 1820, fell & sank.\n\nIt took two boats.\nIt took a shed.\n\n"
        "We rebuild.\n\nWe will not give up\n\nIt is gone."
    )


def test_unwrap_response_removes_unmarked_heading_before_truncated_paragraph():
    truncated = "The town has paid for the wall three times in the last hundred years, and each time it has"
    response = f"It fell.\n\nSection 1: The Cost\nIt was dear.\n\nWho Pays\n\n{truncated}"
    assert unwrap_with_prompt(response) == f"It fell.\n\nIt was dear.\n\n{truncated}"


def test_unwrap_response_preserves_first_sentence_equal_to_title():
    story = '"The wall will hold."\n"It never has."'
    assert unwrap_response(story, title="The wall will hold") == story


def test_unwrap_response_preserves_first_sentence_starting_with_title():
    text = f"{TITLE} after two storms, the council said.\n\nWork starts in May."
    assert unwrap_response(text, prompt=f"Write about: {TITLE}", input_text=TITLE, title=TITLE) == text


@pytest.mark.parametrize(
    "response", ["<think>Let me see. The user wants", "Here is the translation:", "<|im_end|>"]
)
def test_unwrap_response_returns_empty_string_without_body(response):
    assert unwrap_with_prompt(response) == ""


def test_unwrap_response_preserves_copy_of_input():
    assert unwrap_with_prompt(INPUT_TEXT) == INPUT_TEXT
