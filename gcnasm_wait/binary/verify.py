"""Moved."""

from gcnasm_wait.objects.verify import verify

__all__ = ["verify"]
