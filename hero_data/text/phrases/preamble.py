"""Patterns for the preamble of a response."""

from .vocabulary import EDIT, EDIT_VERB, EDIT_ZH, EDITED, LANGUAGE, NO_OWNER, RESULT, TEXT, compile_any

_HERE = (
    r"(?:\b(?:here(?:'s| is| are| you go| it is| goes)|below (?:is|are|you)|following is|please find"
    r"|aquí (?:está|tienes?|te|le|va|hay)|he aquí|a continuación|voici|voilà|ci-dessous|вот|ниже)\b)"
)
_THIS_IS = r"(?:this is|[eé]st[ae] es|ceci est|это)"
_SEP = r"(?:[ ,]|'){1,2}"
_I = r"\bI(?:'ve|'ll|'d|'m)? (?:\w+ ){0,6}"

PRESENTATIVE = compile_any(_HERE, r"以下|下面|如下|这是|\bas follows\b")
EDIT_TERM = compile_any(EDIT, EDIT_VERB, EDIT_ZH)
TASK_ACCEPTANCE = compile_any(
    rf"{_I}(?:happy|glad|delighted|can|love) (?:\w+ ){{0,2}}(?:help|assist)(?: you)?(?: with that)?[.!]",
    rf"(?:{_I}|let me ){EDIT_VERB} (?:the|this|that|your) (?:\w+ )?{TEXT}{NO_OWNER}",
    rf"{_I}(?:write|{EDIT_VERB}) (?:\w+ ){{1,3}}for you[.!:]",
    r"(?:let's|let me|I'll) (?:\w+ )(?:this|it|that) (?:to )?sound more",
    rf"I (?:can|will) (?:provide|give|offer) you (?:with )?an? {RESULT}",
    rf"{_I}(?:happy|glad) to (?:tell|write)(?: you)? an? {TEXT}|I will (?:write|craft) an? (?:\w+ )?{RESULT}",
    r"(?:what an?|thank you for (?:the|your|this)) (?:\w+ )?prompt\b",
    rf"я (?:\w+ ){{0,2}}(?:перев[её]л|перевед|перевести)\w* (?:\w+ ){{0,2}}{TEXT}",
    rf"(?:puedo|voy a|he|je (?:peux|vais)|j'ai) (?:\w+ )?tradu\w+ (?:\w+{_SEP}){{0,2}}{TEXT}",
    rf"我(?:可以|来|将|会|已经?|很乐意)[^。]{{0,20}}{EDIT_ZH}",
)
# These refer to the response unambiguously, so they need no colon.
ANNOUNCEMENT = compile_any(
    rf"(?:{_HERE}|^{_THIS_IS}\b)(?:{_SEP}[\w-]+){{0,6}}?{_SEP}{RESULT}",
    rf"(?:以下|下面|^这是)[^。：:]{{0,40}}{EDIT_ZH}",
)
# These are a preamble only if a colon or the end of the line follows.
ARTICLE_INTRODUCTION = compile_any(
    rf"\bhere(?:'s| is) (?:an?|the|your) (?:[\w-]+,? ){{0,2}}?(?:article|story|essay){NO_OWNER}"
)
INTRODUCTION = compile_any(
    rf"{_HERE},? (?:the|my|your|one|el|la|un|una|tu|su|le|une|votre|ваш\w?)? ?(?:l')?(?:[\w-]+,? ){{0,3}}?"
    rf"{TEXT}{NO_OWNER}(?= ?[:.!,(]| (?:about|on|for|based|titled|entitled|with|in|that|inspired|to|you|as|of"
    r"|from|which|using|consisting|sobre|que|sur|на)\b)",
    rf"\bhere(?:'s| is) an? (?:[\w-]+,? ){{0,3}}?{TEXT}{NO_OWNER}",
    r"^here(?:'s| is| are) your (?:\w+ ){0,2}\w+:",
    r"^(?:here (?:you go|we go|it is|goes)|aquí (?:tienes|está)|voici|voilà) ?[:!.]",
    rf"^(?:(?:the|this|an?|my|your|la|el|le) (?:\w+ )?|l')?{RESULT}(?![^:]*\b(?:said|says|state[sd])\b)",
    rf"^(?:the |this )?{TEXT}{NO_OWNER}.{{0,300}}\b(?:as follows|[cw]ould be|can be {EDITED}|translates)",
    rf"^(?:the |this |an? )?{TEXT} (?:for|of|on) (?:the|an?|your) (?:\w+ ){{0,2}}(?:paper|title|topic)\b",
    rf"{_HERE} (?:an example|a sample|a draft) of (?:what|how) (?:an?|the|your) {TEXT}",
    rf"^[^。：:]{{0,30}}{EDIT_ZH}[^。：:]{{0,12}}[：:]|^(?:以下|下面)是[^。：:]{{0,30}}文章",
)
# One keyword is sufficient in a line that ends with a colon, if the input text has no similar prefix.
TASK_KEYWORD = compile_any(
    rf"\b(?:{EDIT}|article|text|version){NO_OWNER}",
    r"\btranslat(?:es?|ed)\b|^in other words|по-(?:русски|англ)",
)
# The equivalent of TASK_KEYWORD for a clause on the same line as the response body.
INLINE_TASK_KEYWORD = compile_any(r"[^.!?:\n]{0,80}\b(?:translat|paraphras)\w+\b[^.!?:\n]{0,40}:\s+")
_LABEL = (
    rf"(?:(?:{EDITED}|{LANGUAGE}|final|full) ){{0,2}}(?:{EDIT}|{TEXT})(?: {EDITED})?"
    rf"(?: (?:in|into|to|en|al|на) {LANGUAGE}(?: язык\w?)?| \({LANGUAGE}\))?"
    rf"|{EDITED}(?: (?:into|to|from) {LANGUAGE}){{0,2}}|[a-z]+ translation|(?:in |en )?{LANGUAGE}"
    rf"|assistant|option 1|original(?: {TEXT})?"
    rf"|{LANGUAGE}?(?:翻译|译文)(?:结果|如下)?|正文"
)
LABEL = compile_any(rf"[\[(【]?(?:{_LABEL})(?: ?[:：]\s*|[\])】]:?\s*|$)")
SECTION_LABEL = compile_any(
    r"(?:abstract|introduction|conclusion|body|(?:body|paragraph|sentence) \d+)(?::\s*|\.?$)"
)
TITLE_LABEL = compile_any(
    r"(?:(?:article |story )?title|headline|sub(?:title|heading)|(?:writing )?prompt|título|titre|заголовок"
    r"|название|标题|题目) ?[:：]"
)
