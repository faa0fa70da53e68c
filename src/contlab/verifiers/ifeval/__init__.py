"""IFEval: instructions that a program can check."""

from contlab.verifiers.ifeval.verifier import IfEval

__all__ = ["IfEval"]
