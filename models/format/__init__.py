"""The only code that knows how a fit is stored, in a trace and in a file. docs/saving.md describes the format."""

VERSION = 4
