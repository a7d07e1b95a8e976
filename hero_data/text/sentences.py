"""Sentence segmentation. Sentences keep their trailing whitespace, so they concatenate to the text.

NLTK's trained Punkt model needs a download, so lists of abbreviations and sentence starters replace it.
For speed, Punkt runs only on the periods after abbreviations and initials.

The default boundaries determine prompts, which are the keys of cached responses, so they must not change.
Corrections belong in the `refined` rules, which determine where a row starts and ends.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from hero_data.text.tokens import count_tokens

# These precede a name, so they never end a sentence.
_TITLES = frozenset(
    "mr mrs ms mx dr prof sen sens rep reps gov gen lt col sgt capt cmdr adm maj cpl pvt rev fr hon pres "
    "supt det insp messrs mt vs v e.g i.e cf sra srta mme mlle".split()
)
_ABBREVIATIONS = frozenset(
    "jr sr st ave blvd rd ft inc corp co ltd bros dept univ assn etc al approx est vol fig figs eq sec pp "
    "jan feb aug sept sep oct nov dec apr ala ariz calif colo conn fla ga kan ky md mich minn neb nev okla "
    "tenn va vt wis wyo oz lb lbs ph.d ee uu г гг им ул млн млрд тыс руб".split()
)
_PUNKT_STARTERS = frozenset(
    "a after also although an and as at but by for he her his how however i if in it its many meanwhile most "
    "now on one our she so some that the their then there these they this those we what when while with yet "
    "you".split()
)

SENTENCE_STARTERS = _PUNKT_STARTERS | frozenset(
    "according additionally all another any are because before both can consequently despite did do does "
    "during each even every finally from furthermore had has have here instead is last later let moreover my "
    "neither nevertheless no none nor not once only or other others overall perhaps several since still such "
    "that therefore though thus to today unless unlike until was were where whether which who why without "
    "yesterday your".split()
)
_REFINED_TITLES = frozenset(
    "amb asst assoc atty brig cdr cllr comdr drs ens govs lieut mgr msgr pfc profs rt spc ste treas".split()
)
# These are also words, or they often end a sentence, so only a following number marks them as abbreviations.
_NUMBER_ABBREVIATIONS = frozenset(
    "abs alg app art arts bk ca ch chap chs cl def eqn eqs ex ext jul jun mar max min nos nr op par para "
    "paras pg prop pt pub ref refs rm rs sect secs ser stat supp tab tel thm ver vols".split()
)
_REFINED_ABBREVIATIONS = frozenset(
    "admin appt apt assn avg bldg cir cit ct ed eds esp excl govt hr hrs hwy ibid incl intl mfg min mins "
    "misc mph natl plc pty resp sp spp sq subsp tbsp thurs trans tsp tues viz wk wks yr yrs".split()
)
_TITLE_HOMOGRAPHS = frozenset("V col det gen gov ms MS prof rep reps rev sens".split())

_CLOSERS = "\"'”’»)\\]*_」』）"
_SEPARATOR = re.compile(
    rf"(?<![.!?…])(?P<punctuation>[.!?…]++)(?P<closers>(?:[ \xa0]»|[{_CLOSERS}])*+)\s++"
    rf"|(?P<fullwidth>[。！？]++)[”’」』）]*+\s*+"
    r"|\n\s*+"
)
_SENTENCE_ENDING = re.compile(rf"[.!?…。！？](?:\s?[{_CLOSERS}]){{0,4}}$")
_INITIALS = re.compile(r"(?:[^\W\d]\.)*[^\W\d]")
_PLAIN_WORD = re.compile(r"([^\W_]+)[,.]?")
_WRAP_WIDTHS = range(50, 101)
_CONTEXT_LENGTH = 80
_OPEN_PARENTHESIS = re.compile(r"[\w,] \([^()\n。！？]*+\Z")
_CLOSE_PARENTHESIS = re.compile(r"[^()\n。！？]*+\)")
_PREVIOUS_WORD = re.compile(r"(?<![\w'’.])(?:\w++\.)*\w++$")
_NEXT_WORD = re.compile(r"""["'“‘«]?(?P<word>\w*+)(?P<suffix>[.-]?)""")
_VERSE = re.compile(r"\d{1,3}:\d++(?! ?[apAP]\.?[mM]\b)")
_DIALOGUE_TAG = re.compile(
    r"(?:(?:Mrs?|Ms|Dr)\. )?(?:[A-Z]\w*+ ){1,2}(?:said|says|asks|(?:add|answer|ask|call|demand|exclaim|gasp"
    r"|growl|inquir|mutter|repeat|repli|respond|scream|shout|snapp|whisper|wonder|yell|cri)ed)"
    r"(?: \w+ly)?(?:\.|, [a-z]| as )"
)


def split_sentences(text: str, *, refined: bool = False) -> list[str]:
    return list(iter_sentences(text, refined=refined))


def iter_sentences(text: str, *, refined: bool = False) -> Iterator[str]:
    is_boundary = _is_refined_boundary if refined else _is_boundary
    start = 0
    indent = len(text) - len(text.lstrip())
    for separator in _SEPARATOR.finditer(text, indent):
        if separator.end() < len(text) and is_boundary(text, max(start, indent), separator):
            yield text[start : separator.end()]
            start = separator.end()
    if text:
        yield text[start:]


def has_sentence_ending(text: str) -> bool:
    return bool(_SENTENCE_ENDING.search(text.rstrip()[-10:]))


def drop_first_sentence(text: str, *, refined: bool = True) -> str:
    return text[len(next(iter_sentences(text, refined=refined), "")) :]


def drop_unfinished_sentence(text: str) -> str:
    """Return `text` up to its last complete sentence, or an empty string if it has none."""
    sentences = split_sentences(text)
    # Append a sentence starter, so that the splitter decides whether an ending like "said Mr." is a boundary.
    if sentences and not drop_first_sentence(f"{sentences[-1].rstrip()} The", refined=False):
        sentences.pop()
    while sentences and not has_sentence_ending(sentences[-1]):
        sentences.pop()
    return "".join(sentences).rstrip()


def truncate_to_tokens(text: str, max_tokens: int, *, refined: bool = False) -> str:
    """Return the longest prefix of complete sentences within `max_tokens`, and at least one sentence."""
    if len(text) <= max_tokens or count_tokens(text) <= max_tokens:
        return text
    end = token_count = 0
    for sentence in iter_sentences(text, refined=refined):
        token_count += count_tokens(sentence)
        if end and token_count > max_tokens:
            break
        end += len(sentence)
    return text[:end].rstrip()


def _is_boundary(text: str, start: int, separator: re.Match[str]) -> bool:
    newline_count = separator[0].count("\n")
    if separator["fullwidth"] or newline_count > 1:
        return True
    following = text[separator.end() : separator.end() + 30]
    if not separator["punctuation"]:
        line = text[max(0, separator.start() - _WRAP_WIDTHS.stop) : separator.start()].rpartition("\n")[2]
        return not following[0].islower() and len(line) not in _WRAP_WIDTHS
    if separator["punctuation"] != "." or separator["closers"]:
        # No boundary in `"Why?" she asked.` or `Well... perhaps.`
        return not (following[0].islower() or following[0] in ".,;")
    words = text[max(start, separator.start() - 30) : separator.start()].split()
    if not words or following[0] == ".":
        return False
    word = words[-1].lstrip("\"'“‘«([*_").rpartition("-")[2]
    lowercase = word.lower()
    if lowercase in _TITLES or (lowercase == "no" and following[0].isdigit()):
        return False
    if word.isdigit():
        # A number at the start of a sentence is a list marker.
        return len(words) > 1 and not following[0].islower()
    if lowercase in _ABBREVIATIONS or _INITIALS.fullmatch(word):
        if newline_count > 0 and following[0].isupper() and len(word) > 1:
            return True
        return _is_boundary_after_abbreviation(following.split()[0].lstrip('"“‘«'))
    return True


def _is_boundary_after_abbreviation(next_word: str) -> bool:
    # This is Punkt's decision for a plain word. Importing NLTK takes a second, in each worker.
    if match := _PLAIN_WORD.fullmatch(next_word):
        return next_word[0].isupper() and match[1].lower() in _PUNKT_STARTERS
    return _load_punkt().text_contains_sentbreak(f"etc. {next_word}")


def _is_refined_boundary(text: str, start: int, separator: re.Match[str]) -> bool:
    if not separator["punctuation"] or separator[0].count("\n") > 1:
        return _is_boundary(text, start, separator)
    preceding = text[max(start, separator.start() - _CONTEXT_LENGTH) : separator.start()]
    following = text[separator.end() : separator.end() + _CONTEXT_LENGTH]
    if following[0] in ",;)" or _is_in_parentheses(preceding + separator[0], following):
        return False
    if separator["closers"]:
        has_dialogue_tag = separator["punctuation"] != "." and _DIALOGUE_TAG.match(following)
        return not has_dialogue_tag and _is_boundary(text, start, separator)
    if separator["punctuation"] == "." and "\n" not in separator[0]:
        word = _PREVIOUS_WORD.search(preceding[-20:])
        if word and (is_boundary := _classify_abbreviation(word[0], following)) is not None:
            return is_boundary
    return _is_boundary(text, start, separator)


def _is_in_parentheses(preceding: str, following: str) -> bool:
    """A parenthesis that is long or starts a sentence does not count, since it may contain several."""
    closing = _CLOSE_PARENTHESIS.match(following)
    opening = closing and _OPEN_PARENTHESIS.search(preceding)
    return bool(closing and opening and len(opening[0] + closing[0]) <= _CONTEXT_LENGTH)


def _classify_abbreviation(word: str, following: str) -> bool | None:
    """Return whether the period after `word` ends a sentence, or None to apply the default rules."""
    lowercase = word.lower()
    if word.istitle() and lowercase in _REFINED_TITLES:
        return False
    if following[0].isdigit():
        is_citation = word.istitle() and len(word) <= 6 and _VERSE.match(following)
        is_abbreviation = lowercase in _NUMBER_ABBREVIATIONS or lowercase in _REFINED_ABBREVIATIONS
        return False if is_citation or is_abbreviation else None
    if lowercase in _REFINED_ABBREVIATIONS:
        return not following.lstrip("(")[:1].islower()
    if lowercase in _TITLES and word not in _TITLE_HOMOGRAPHS:
        return False
    if word in _TITLE_HOMOGRAPHS or lowercase in _ABBREVIATIONS or _INITIALS.fullmatch(word):
        return _has_sentence_starter(following)
    return None


def _has_sentence_starter(text: str) -> bool:
    match = _NEXT_WORD.match(text)
    assert match  # the pattern matches the empty string
    # A suffix excludes the initial in "J. A. Roe", "No. 1" and compounds such as "All-Star".
    return match["word"].istitle() and match["word"].lower() in SENTENCE_STARTERS and not match["suffix"]


@cache
def _load_punkt() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = {"etc"}  # A proxy for all abbreviations: dotted initials cannot be enumerated.
    parameters.sent_starters = set(_PUNKT_STARTERS)
    return PunktSentenceTokenizer(parameters)
