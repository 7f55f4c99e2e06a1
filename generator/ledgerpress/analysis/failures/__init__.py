"""The failure taxonomy: a first line, a signature and a cause for each failure, from its text alone."""

from ledgerpress.analysis.failures.classifier import Classifier
from ledgerpress.analysis.failures.diagnosis import Diagnosis
from ledgerpress.analysis.failures.output import exit_code, strip_colour
from ledgerpress.analysis.failures.rule import RuleInfo

__all__ = ["Classifier", "Diagnosis", "RuleInfo", "exit_code", "strip_colour"]
