"""The failure taxonomy: a first line, a signature and a cause for each failure, from its text alone."""

from ledgerpress.failures.classifier import Classifier
from ledgerpress.failures.diagnosis import Diagnosis
from ledgerpress.failures.output import exit_code, strip_colour
from ledgerpress.failures.rule import RuleInfo

__all__ = ["Classifier", "Diagnosis", "RuleInfo", "exit_code", "strip_colour"]
