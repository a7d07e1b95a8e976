"""Patterns for failed responses: refusals, task commentary and unfilled placeholders."""

import re
from functools import cache

from hero_data.text.language import CORPUS_LANGUAGE, LANGUAGE_NAMES

from .vocabulary import LANGUAGE, TEXT, compile_any

_CANNOT = (
    r"\bI (?:\w+ )?(?:can ?not|can't|won't|will not|must (?:\w+ )?(?:decline|refrain))"
    r"|\bI(?:'m| am) (?:not able|unable)"
    r"|\bI(?: do not| don't|'m not| am not| would not| wouldn't) (?:feel )?(?:comfortable|at ease)"
    r"|我(?:无法|不能)|\bне (?:могу|буду)|\bno (?:puedo|podré)|\bje ne (?:peux|suis pas en mesure)"
)
_TASK_ACTION = (
    r"(?:writ|creat|generat|produc|provid|craft|translat|paraphras|rewrit|reproduc|enhanc|engag|promot|spread"
    r"|access|complet|continu)\w* [^.!?]{0,60}?\b(?:content|material|article|story|narrative|text|translation"
    r"|request|prompt|(?:mis)?information)"
    r"|(?:fulfill?|comply with|(?:assist|help)(?: you)? with) (?:this|that|your)"
    r"|(?:translate|paraphrase|rewrite) (?:that|this|it)\b|do that for you"
    r"|(?:[为帮][你您])?(?:翻译|提供|满足|完成|协助|回答|处理)|перев|выполнить|помочь (?:вам )?с|предоставить"
    r"|traduc|tradui|ayudar(?:te|le)? con|cumplir con|proporcionar"
    r"|vous aider|répondre à (?:cette|votre)|fournir"
)
_AI_NOUN = r"an? (?:AI|artificial intelligence|(?:large )?language model)(?: [\w-]+){0,12},?"

INABILITY = compile_any(_CANNOT)
REFUSAL = compile_any(
    rf"(?:{_CANNOT})(?: [\w,]+){{0,3}}? ?(?:{_TASK_ACTION})",
    rf"\bas {_AI_NOUN} I\b|\bI(?:'m| am) (?:just |only )?{_AI_NOUN} (?:and|so) (?:I |do|can)",
    r"(?:please|could you|can you) (?:\w+ )?(?:provide|share|paste|clarify) "
    rf"[^.!?]{{0,40}}(?:{TEXT}|context|prompt)\b",
    r"\byou (?:haven't|have not|didn't|did not|forgot to) (?:provide|include)",
    r"\bthere is no (?:article|text) (?:provided|to)",
    r"\b(?:sorry|apologi[sz]e), but I (?:don't|do not) (?:see|understand|have)\b"
    r"[^.!?]{0,60}(?:prompt|request|access|article|text|information)",
    r"作为一?个?(?:AI|人工智能|语言模型)[^。]{0,8}我|请提供[^。]{0,15}(?:文章|文本|内容)",
    r"как (?:ИИ|языковая модель),? я|como (?:un )?modelo de lenguaje|en tant qu(?:'IA|e modèle de langage)",
)

# The patterns of a topic apply only if the original text does not also mention that topic.
_PATTERNS_BY_TOPIC = {
    "translat|interpreter|paraphras|rewrit|human-": [
        rf"\btranslat\w+ (?:\w+ ){{0,2}}(?:into|to|from|in) {LANGUAGE}|\b{LANGUAGE} translation",
        r"\b(?:translated?|paraphrased?|rewritten) (?:the |this )?(?:article|text|version)\b",
        r"\bthis (?:translation|paraphrase|rewrite)\b|\bhuman-written\b",
    ],
    "article|essay|column|editorial|op-ed|newspaper|magazine": [
        r"\bthe (?:given |original )?article (?:discusses|states|describes|mentions|is about|says)\b"
    ],
}


@cache
def list_commentary_patterns(
    pivot_languages: tuple[str, ...],
) -> list[tuple[re.Pattern[str], re.Pattern[str]]]:
    """Return (topic, commentary) pairs, for lowercase text."""
    # A round trip that names its language leaks its label. "In French waters" names no language.
    language_patterns = {
        name: [rf"\bin (?:a )?{name}(?=[.,:;!?]|$| (?:is|was|as|to|for|and|by|with|that|the)\b)"]
        for name in (LANGUAGE_NAMES[code].lower() for code in (CORPUS_LANGUAGE, *pivot_languages))
    }
    patterns_by_topic = _PATTERNS_BY_TOPIC | language_patterns
    return [(re.compile(topic), compile_any(*patterns)) for topic, patterns in patterns_by_topic.items()]


_FIELD_NAME = (
    r"(?:name|date|time|day|month|year|city|town|state|province|country|location|place|address|company|title"
    r"|organi[sz]ation|institution|university|publication|author|source|number|amount|percentage|position"
    r"|link|url|email|phone|website|contact information|image|photo|quote|topic|spokesperson|expert|xx+)"
)
PLACEHOLDER = compile_any(
    r"[\[<](?:insert|your|enter your|add your|placeholder)\b[^\[\]<>]{0,80}[\]>]|\(insert [^()]{1,60}\)",
    r"[\[{](?!(?:the|an?|his|her|their|this|that|in|at|on) )(?:\w{1,20}(?:'s)?[ /_,]{1,2}){0,3}"
    rf"{_FIELD_NAME}(?: here| \d)?[\]}}]",
    r"\[(?:name|date|title|number) of [^\[\]]{1,40}\]|\blorem ipsum dolor",
)
