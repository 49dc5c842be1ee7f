"""Alignment and search for frames that arrive over time."""

from fastdtw.streaming._aligner import OnlineAligner
from fastdtw.streaming._matcher import StreamMatch, StreamMatcher

__all__ = ["OnlineAligner", "StreamMatch", "StreamMatcher"]
