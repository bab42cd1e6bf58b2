"""Patches and selectors, as the API server reads them. No function here changes its arguments."""

import re
from functools import cache

_DELETE_FROM_LIST = "$deleteFromPrimitiveList/"
_TERM = re.compile(r"\s*(!?)([\w./-]+)\s*(?:(==?|!=)\s*([^,]*)|\s(in|notin)\s*\(([^)]*)\))?\s*(?:,|$)")


def merge_patch(target, patch):
    """RFC 7386: objects merge, None removes a key, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def strategic_patch(target, patch):
    """A merge patch in which finalizers and owners are added to their lists. Other lists are not understood."""
    metadata, old = dict(patch.get("metadata", {})), target["metadata"]
    if added := metadata.get("finalizers"):
        metadata["finalizers"] = list(dict.fromkeys(added + old.get("finalizers", [])))
    if added := metadata.get("ownerReferences"):
        metadata["ownerReferences"] = list({o["uid"]: o for o in old.get("ownerReferences", []) + added}.values())
    if removed := metadata.pop(f"{_DELETE_FROM_LIST}finalizers", None):
        metadata["finalizers"] = [each for each in old.get("finalizers", []) if each not in removed]
    return merge_patch(target, patch | {"metadata": metadata})


def applied(target, previous, manifest):
    """Server-side apply by one manager: what its previous manifest had and this one lacks is removed."""
    return merge_patch(merge_patch(target, _removals(previous, manifest)), manifest)


def _removals(previous, manifest):
    removals = {}
    for key, value in previous.items():
        if isinstance(value, dict) and (key in ("labels", "annotations") or isinstance(manifest.get(key), dict)):
            removals[key] = _removals(value, manifest.get(key, {}))
        elif key not in manifest:
            removals[key] = None
    return removals


@cache
def selector(labels, fields):
    """A function that says whether an object matches a label selector and a field selector."""
    label_terms, field_terms = _terms(labels), _terms(fields)

    def matches(obj):
        have = obj["metadata"].get("labels", {})
        return all(test(have.get(key)) for key, test in label_terms) and all(
            test(_field(obj, key)) for key, test in field_terms
        )

    return matches


def _terms(text):
    def test(absent, operator, value, set_operator, values):
        if not (operator or set_operator):
            return lambda found: (found is None) == bool(absent)
        wanted = {each.strip() for each in (values or value).split(",")}
        return lambda found: (found in wanted) != (operator == "!=" or set_operator == "notin")

    return [(key, test(absent, *rest)) for absent, key, *rest in _TERM.findall(text)]


def _field(obj, path):
    for key in path.split("."):
        obj = obj.get(key, "") if isinstance(obj, dict) else ""
    return str(obj)
