"""The faults that code can find in a claim, and that a small model often cannot."""

from domainlm.verification.rules.figures import altered_figures, reordered_figures, whole_for_part
from domainlm.verification.rules.modality import altered_modality
from domainlm.verification.rules.negation import altered_negation, lone_negation
from domainlm.verification.rules.parties import invented_names, miscast_names, replaced_parties, reversed_roles
from domainlm.verification.rules.qualifiers import added_limits, lost_qualifiers
from domainlm.verification.rules.rule import Comparison, Fault
from domainlm.verification.rules.wording import contrary_words, misquotations

__all__ = ["Comparison", "Fault", "first_fault"]

RULES = (
    altered_figures,
    reordered_figures,
    whole_for_part,
    altered_negation,
    lone_negation,
    altered_modality,
    reversed_roles,
    replaced_parties,
    miscast_names,
    contrary_words,
    invented_names,
    lost_qualifiers,
    added_limits,
    misquotations,
)


def first_fault(comparison: Comparison) -> Fault | None:
    return next((fault for rule in RULES for fault in rule(comparison)), None)
