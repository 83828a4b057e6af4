"""What a column's name suggests about its contents. A name is evidence only together with the values."""

import re
from functools import lru_cache

_MAX_CACHED_NAMES = 4096
_WORD_PATTERN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_IDENTIFIER_WORDS = frozenset({"id", "uid", "uuid", "guid", "rowid", "rowname", "rownames"})
_ENTITY_PATTERN = (
    r"(customer|cust|client|user|member|patient|passenger|person|subject|student|employee|emp|respondent|applicant"
    r"|application|account|acct|order|invoice|loan|policy|claim|contract|transaction|session|ticket|product|item"
    r"|row|record|sample|case|obs|observation|serial|seq|sequence|sl|sr|s)"
)
_NUMBERED_ENTITY_PATTERN = re.compile(rf"{_ENTITY_PATTERN}(id|(code)?(no|nr|num|number)|index|idx|key|code)")
_BARE_COUNTER_NAMES = frozenset({"no", "nr", "index", "idx", "row", "obs", "serial", "sn", "unnamed"})
_CHINESE_IDENTIFIER_PATTERN = re.compile(r"((?<![型信尺])[号號]|号码)$")
# A word that ends in "id" is like "movieid", unless it ends like one of these.
_WORD_ENDING_PATTERN = re.compile(r"(aid|bid|acid|valid|solid|uid|grid|hybrid|oid|mid|vid|lipid|rapid|kid)$")
_CODE_WORDS = frozenset({"code", "zip", "zipcode", "postcode", "postal", "sku", "ticket"})
_CHINESE_CODE_PATTERN = re.compile(r"(代码|编码|邮编)$")


@lru_cache(_MAX_CACHED_NAMES)
def is_identifier_name(name: str) -> bool:
    """Return whether `name` is like "id", "customerID", "RowNumber" or "编号", and unlike "paid" or "no_of_rooms"."""
    words = _split_words(name)
    if words and (words[0] in _IDENTIFIER_WORDS or words[-1] in _IDENTIFIER_WORDS):
        return True
    if words and words[-1].endswith("id") and not _WORD_ENDING_PATTERN.search(words[-1]):
        return True
    joined_words = "".join(words)
    if joined_words in _BARE_COUNTER_NAMES or _NUMBERED_ENTITY_PATTERN.fullmatch(joined_words):
        return True
    return bool(_CHINESE_IDENTIFIER_PATTERN.search(name))


def is_code_name(name: str) -> bool:
    """Return whether `name` suggests labels rather than quantities, as "zip code" and "LOCATION_ID" do."""
    words = _split_words(name)
    has_code_word = bool(words) and words[-1] in _CODE_WORDS
    return has_code_word or is_identifier_name(name) or bool(_CHINESE_CODE_PATTERN.search(name))


def _split_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD_PATTERN.findall(name)]
