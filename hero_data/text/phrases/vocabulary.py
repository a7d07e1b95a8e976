"""The word classes and patterns shared by the grammars."""

import re

from hero_data.text.language import LANGUAGE_NAMES, LANGUAGE_SAMPLES


def compile_any(*patterns: str) -> re.Pattern[str]:
    """Compile a case-insensitive alternation of `patterns`, in which `'` also matches a curly apostrophe."""
    return re.compile("|".join(patterns).replace("'", "['’]"), re.IGNORECASE)


_LANGUAGE_NAME = "|".join(LANGUAGE_NAMES[code].lower() for code in LANGUAGE_SAMPLES)
LANGUAGE = (
    rf"(?:(?:simplified |mandarin )?(?:{_LANGUAGE_NAME})|inglés|español|anglais\w?"
    r"|français\w?|английск\w+|русск\w+|英[文语]|(?:简体)?中文|汉语)"
)
TEXT = (
    r"(?:article|text|story|passage|paragraph|sentences?|abstract|essay|poem|piece|narrative|content|summary"
    r"|draft|version|tale|response|answer|output|excerpt"
    r"|artículo|texto|versión|párrafo|texte|paragraphe|стать\w+|текст\w*|верси\w+|вариант\w*)"
)
EDITED = (
    r"(?:(?:para|re)phrased|re-?written|reworded|reworked|revised|translated|polished|enhanced|edited|improved"
    r"|refined|humani[sz]ed|requested|natural(?:-sounding)?|human(?:-like|-written|-sounding)|conversational"
    r"|traducid\w+|traduit\w*|reescrit\w+|réécrit\w*|parafrasead\w+|reformul\w+|перевед[её]нн\w+|перефразир\w+)"
)
EDIT = (
    r"(?:translation|paraphras(?:e|ing)|rewrite|rewording|rephrasing|revision|traducción|traduction|перевод)"
)
EDIT_VERB = r"(?:translat|paraphras|rephras|re-?writ|rewrote|reword|revis|enhanc|polish|humani[sz])\w*"
EDIT_ZH = r"(?:翻译|译文|译成|译为|改写|重写|润色|(?:中文|英文|英语)版)"
# A lookahead that rejects "the text of the treaty" and "his version of events", but not "of the article".
NO_OWNER = (
    rf"\b(?! (?:of|de|du) (?!(?:[\w-]+(?: |')){{0,3}}(?:{TEXT}|original|what you|{LANGUAGE})\b|it\b))"
    r"(?! (?:his|her|their|its|его|её|их)\b)"
)
RESULT = (
    rf"\b(?:(?:{EDIT}|(?:{EDITED}|{LANGUAGE}),? (?:[\w-]+,? ){{0,3}}?{TEXT}){NO_OWNER}"
    rf"|{TEXT},? (?:[\w-]+ ){{0,3}}?(?:{EDITED}|(?:in|into|en|al|на) {LANGUAGE})\b"
    rf"|my (?:\w+ )?(?:attempt|take|try|shot) (?:at|to|on) (?:{EDIT_VERB}|mak|writ|it:|the {TEXT})"
    r"|way (?:to|of) (?:say|put|phras|word|express|writ)\w* (?:it|this|that):"
    r"|\d+[- ](?:word|sentence)s?\b|word choices?\b"
    r"|(?:for|based on|inspired by) (?:the|your|this|that) (?:(?:\w+ )?prompt|title)\b)"
)
COUNT = r"(?:approx\w*\.? |about |exactly |~ ?)?\d[\d,]{0,6}"

ACKNOWLEDGEMENT = compile_any(
    r"¡?(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|alright|no problem|got it|understood|gladly"
    r"|great|as requested|absolument"
    r"|claro(?: que sí)?|por supuesto|desde luego|con gusto|bien sûr|d'accord|certainement|avec plaisir"
    r"|конечно|хорошо|разумеется|好的|当然(?:可以)?|没问题) ?[!,.！，。]+\s*"
)
WORD_COUNT = compile_any(
    rf"[(\[（]? ?(?:(?:total )?(?:word|sentence) count|total (?:words|sentences)|字数) ?[:：=-] ?{COUNT}"
    r"(?: words| sentences)?\.?[)\]）]?\.?$",
    rf"(?:^|[(\[（])(?:total: )?{COUNT} ?(?:words|sentences|palabras|mots|слов\w?|字)(?: long| total)?"
    r"(?:[)\]）]\.?)?$",
)
