"""Patterns for the postamble of a response."""

from .vocabulary import COUNT, EDIT, EDIT_VERB, EDIT_ZH, EDITED, LANGUAGE, RESULT, TEXT, compile_any

END_MARKER = compile_any(
    rf"\W{{0,3}}(?:the end|fin|end(?: of (?:the )?(?:{TEXT}|{EDIT}))?|конец|全文完)\W{{0,3}}$"
)
NOTE = compile_any(
    r"[(\[（【]?(?:(?:translator'?s?'?|translation|important|some) )?(?:notes?|n\.?b\.?|disclaimer"
    r"|explanation|notas?|remarques?|примечани[ея]|прим\.|пояснени[ея]|译?者?注[意释]?|备注|说明|翻译说明)"
    r"(?: (?:del?|du|de la|sobre la|sur la|on the|of|к) \w+| переводчика| пер\.)?"
    r" ?(?:[:：]|[-–—] |$)"
)
DISCLAIMER = compile_any(
    r"[(\[（]?(?:(?:please )?(?:note|keep in mind|be aware)\b|(?:por favor,? )?ten(?:ga)? en cuenta"
    r"|veuillez noter|notez|(?:пожалуйста, )?обратите внимание|请注意|需要注意)"
)
# A translation is sometimes followed by its pronunciation, or by a back-translation.
GLOSS = compile_any(r"\(?(?:pinyin|romani[sz]ation|transliteration|(?:english |literal |back.)?translation):")
# The header of a change list or an alternative version, which extends to the end of the response.
APPENDIX_HEADER = compile_any(
    r"(?:(?:key|main|some|summary of|the) ){0,2}(?:changes|edits) (?:I |I've )?made(?: include)?:$",
    r"(?:key |main )?(?:changes|improvements)(?: made)?:?$|(?:here's |here is )?what I (?:changed|did):$",
    r"(?:I(?:'ve| have)? made|here are) (?:\w+ ){0,4}(?:changes|edits|adjustments)(?:(?: I| to)\b.*)?:$",
    rf"(?:or|alternatively)\b.{{0,60}}(?:{TEXT}|{EDIT}|tone|formal|casual|concise)\b.{{0,40}}:$",
    rf"(?:alternatively|alternative (?:{TEXT}|{EDIT})|references|sources):$",
)
HELP_OFFER = compile_any(
    r"(?:please |just |do )?let me know (?:if|should|whether|what you think|how)\b",
    rf"(?:I )?hope (?:this|that|it)(?: (?:[\w-]+ )?(?:{TEXT}|{EDIT}))? "
    r"(?:helps(?! (?!you[.!])\w)|meets your|is (?:helpful|what you)|works for you)",
    rf"I hope (?:you (?:\w+ ){{1,2}})?(?:this|the) (?:[\w-]+ )?(?:{EDIT}|version|article)\b",
    r"(?:would you like|do you want) (?:me to|any (?:further|other|more|changes|adj))",
    r"is there anything else (?:I|you)",
    r"(?:please )?(?:feel free|don't hesitate) to (?:ask|let me|adjust|modify|edit|tweak)",
    r"if you(?:'d| would)? (?:need|have|want|like)\b.{0,120}\b(?:let me know|(?:feel free to|just) ask)",
    r"¡?espero que (?:\w+ ){1,5}(?:ayud|útil|sirva)|(?:avísa|ház|haz|déja)me(?:lo)? (?:saber )?si",
    r"si (?:necesitas?|tienes?)\b.{0,120}(?:no dudes? en (?:pregunt|ped|dec|hac)|avísame|házmelo)",
    r"j'espère que (?:\w+ ){1,5}(?:aide|utile|convien)|n'hésite[sz] pas à (?:me|demander)",
    r"(?:dites|faites)-moi (?:savoir )?si|si vous avez\b.{0,120}n'hésitez pas(?: à (?:me|demander)| ?[.!])",
    r"надеюсь,? (?:\w+ ){1,5}(?:помо[жг]|полез)",
    r"(?:если (?:у вас|вам)\b.{0,120})?(?:дайте (?:мне )?знать|обращайтесь[.!])",
    r"希望[^。]{0,20}(?:对[你您]有所?帮助|帮到[你您]|满足[你您])",
    r"如[果有需][^。]{0,40}(?:告诉我|随时(?:提问|告知|问))",
)
# Human text can also end with these, so they apply only to a paragraph that the model added to a generated
# article or a pivot text. Alignment finds such a paragraph after a rewrite.
AMBIGUOUS_POSTAMBLE = compile_any(
    r"(?:I )?hope you (?:like|find|enjoy)\w* (?:it|this)\b",
    r"(?:does (?:this|that) work|is (?:this|that) what you)\b",
    r"how(?:'s| is| does) (?:this|that)(?: sound| look)?\?|want me to\b",
    rf"(?:if you[^,]{{0,30}}, )?I can (?:also )?"
    rf"(?:make it|provide|offer|adjust|shorten|expand|{EDIT_VERB})\b",
    r"(?:please )?note that I\b|I(?:'ve| have)? (?:made|used|changed|kept|added|tried|aimed)\b[^.]{0,100}"
    r"\b(?:flow|text|sentences|wording|meaning)\b",
    r"(?:in )?(?:this|the) translation(?:, I\b| (?:aims|keeps|maintains|retains|preserves|conveys))",
    rf"[(\[（][^()]{{0,30}}(?:{EDIT_VERB}|{EDIT}|{EDIT_ZH})[^()]{{0,60}}[)\]）]\.?$",
    rf".{{0,20}}{COUNT} sentences\b",
    rf"(?:espero|ten(?:ga)? en cuenta|j'espère|надеюсь|以上|希望).{{0,30}}(?:{EDIT}|{EDIT_ZH})",
    rf"(?:the |this |l'|el )?{TEXT} (?:\w+ ){{1,3}}{EDITED} (?:into|to|en|al) {LANGUAGE}\.$",
    r"¿(?:necesitas?|quieres?|te gustaría) (?:algo|que)|si (?:deseas?|quieres?) (?:algún|que)",
    r"si vous (?:souhaitez|voulez) (?:des modif|que je)|если (?:вам )?нужн\w+ (?:что-то|ещё|еще)",
)
SELF_REFERENCE = compile_any(
    r"\(?(?:in this \w+(?: \w+)?, )?I(?:'ve| have)? (?:also )?(?:tried|aimed|kept|made|used|added|changed"
    rf"|replaced|removed|maintained|preserved|simplified|adjusted|retained|focused|broke|took|{EDIT_VERB})\b",
    rf"\(?(?:this|the|my|in this) (?:above )?(?:{RESULT}|(?:plot|above) aims)",
    r"\(?(?:this version|these changes)\b",
    rf"\(?(?:this|the) (?:above )?{TEXT} (?:above )?(?:has|consists of|contains|is) {COUNT} sentences",
    r"\(?(?:esta|la|cette) tradu|\(?(?:этот|данный) перевод",
    r"[(（]?(?:以上|此|这个|该|本)是?(?:翻译|译文)",
    r"\(?(?:he|j'ai|я) (?:\w+ )?(?:tradu|mantenido|intentado|conservé|essayé|перев[её]л|сохранил|постарал)",
)
STYLE_TERM = compile_any(
    rf"\boriginal(?:'s)? (?:{TEXT}|meaning|tone|message|{LANGUAGE})|\bthe (?:original[.,]|prompt\b|reader's)",
    r"\b(?:word choices?|phrasing|sentence structures?|contractions|readab\w+|colloquial|idiomatic)\b",
    r"\b(?:conversational|natural|casual|informal|descriptive|vivid) "
    r"(?:tone|language|flow|style|imagery|descriptions)",
    r"\b(?:sounds?|reads?|flows?) more (?:natural|human|like a human|smooth)|\bhuman-(?:like|written)",
    rf"\b(?:the|this|my) (?:{EDIT}|{EDITED} {TEXT}) (?:may|might|above|is (?:\w+ )?(?:not|based|literal))",
    rf"\btranslated (?:as|literally|the)\b|\b{COUNT} sentences\b|\bword count|\bas (?:you )?requested",
    r"\bfictional\b|\bcopyrighted material|\bsame (?:meaning|information)",
    r"(?:texto|texte|artículo|article|sentido|significado|sens|tono?) (?:original|d'origine)",
    r"\blitt?[eé]rale?\b|оригинал|исходн\w+ текст|дословн|原文|直译|意译|音译|仅供参考",
)
