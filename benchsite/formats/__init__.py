"""Turning the output of other tools into run documents. docs/formats.md lists what is read, and how."""

from benchsite.formats.conversion import MOST_BYTES, Conversion, convert
from benchsite.formats.overrides import Overrides
from benchsite.formats.reading import FormatError, Hints

__all__ = ["MOST_BYTES", "Conversion", "FormatError", "Hints", "Overrides", "convert"]
