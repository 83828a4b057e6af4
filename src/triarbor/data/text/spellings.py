"""Categories that were typed in several ways, such as "Yes", "yes" and "YES"."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from triarbor.data.columns import MISSING_CODE, RawColumn, count_rows_per_label

_MAX_CASE_SENSITIVE_LENGTH = 2  # case distinguishes short labels, such as the genotypes "Aa" and "AA"


def make_spelling_keys(labels: Sequence[str]) -> list[str]:
    """Return a key for each of `labels` that is equal for the spellings of one category.

    "No" and "NO" are one category if there is also a "yes".
    """
    texts = [" ".join(unicodedata.normalize("NFKC", label).split()) for label in labels]
    folded_texts = [text.casefold() for text in texts]
    has_yes = "yes" in folded_texts
    return [
        folded if len(text) > _MAX_CASE_SENSITIVE_LENGTH or (has_yes and folded == "no") else text
        for text, folded in zip(texts, folded_texts, strict=True)
    ]


def merge_spellings(column: RawColumn, preferred_labels: Sequence[str] = ()) -> RawColumn:
    """Return `column`, whose labels are text, with one label per category.

    That label is one of `preferred_labels` or else the most frequent spelling. The others become `spellings`.
    """
    labels = column.labels
    all_keys = make_spelling_keys([*labels, *preferred_labels])
    keys = all_keys[: len(labels)]
    if len(set(keys)) == len(keys) and not preferred_labels:
        return column

    row_counts = count_rows_per_label(column.data, len(labels)).tolist()
    category_by_key = dict(zip(all_keys[len(labels) :], preferred_labels, strict=True))
    for code in sorted(range(len(labels)), key=lambda code: (-row_counts[code], labels[code])):
        category_by_key.setdefault(keys[code], labels[code])
    preferred_set = set(preferred_labels)
    categories = [
        label if label in preferred_set else category_by_key[key] for label, key in zip(labels, keys, strict=True)
    ]

    code_by_category: dict[str, int] = defaultdict(lambda: len(code_by_category))
    new_codes = np.array([*(code_by_category[category] for category in categories), MISSING_CODE])
    spellings = sorted(pair for pair in zip(labels, categories, strict=True) if pair[0] != pair[1])
    return replace(column, data=new_codes[column.data], labels=list(code_by_category), spellings=tuple(spellings))


def find_similar_labels(labels: Sequence[str]) -> tuple[str, str] | None:
    """Return two of `labels` that differ only in case, spaces or a final period, if there are any."""
    label_by_key: dict[str, str] = {}
    for label in sorted(labels):
        first_label = label_by_key.setdefault("".join(label.casefold().split()).rstrip(".。"), label)
        if first_label != label:
            return first_label, label
    return None
