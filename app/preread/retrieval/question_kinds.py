"""A question is about one fact, about every mention of something, or about the whole."""

import re

_ABOUT_THE_WHOLE = re.compile(
    r"\b(summari[sz]e|summar(y|ies)(?= of| for|\W*$)|an? (\w+ ){0,2}summary(?! judg)"
    r"|sum up|overview|outline (of|the|this)|tl;?dr|gist|list (all|every)"
    r"|(main|key) (points?|ideas?|topics?|themes?|takeaways?)|what (is|are) (this|these|it|the) ?\w* about"
    r"|zusammenfass\w*|fasse|worum geht|résume[rz]?|resum(en|ir|a)|riassu\w+|кратко)\b|总结|總結|概括|要約|요약",
    re.IGNORECASE,
)
_ABOUT_ANYWHERE = re.compile(
    r"\b(is|are|was|were|do|does|did|has|have|can)(n['’]t)? there\b"
    r"|\b(any|anything|anywhere|anyone|anybody|ever|none)\b"
    r"|^\W*(do|does|did|is|are|was|were|has|have)\b.*\b(mention|contain|includ|say|cover|discuss|refer|address)\w*"
    r"|^\W*(do|does|did)\b.*\bhave an?\b|\bwhat are all\b"
    r"|\b(all|every|each|which|how many|compare)\b(?: of)?(?: the| these| my)? "
    r"(documents?|files?|papers?|articles?|contracts?|statements?|reports?|chapters?|mentions?|places|occurrences)\b"
    r"|\b(gibt es|irgend\w+|y a-t-il|hay alg\w+|есть ли)\b|有没有|是否有",
    re.IGNORECASE,
)


def is_about_the_whole(question: str) -> bool:
    return _ABOUT_THE_WHOLE.search(question) is not None


def needs_every_volume(question: str) -> bool:
    """Tell whether it asks for a summary or whether something is absent, which no part of a collection can show."""
    return is_about_the_whole(question) or _ABOUT_ANYWHERE.search(question) is not None
