"""The failure taxonomy: a first line, a signature and a cause for each failure, from its text alone."""

from ledgerpress.analysis.failures.classifier import Classifier, Diagnosis, RuleInfo
from ledgerpress.analysis.failures.output import exit_code, strip_colour

__all__ = ["Classifier", "Diagnosis", "RuleInfo", "exit_code", "strip_colour"]
