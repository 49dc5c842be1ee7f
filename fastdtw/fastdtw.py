"""The import path ``fastdtw.fastdtw`` of fastdtw 0.3.4."""

from fastdtw._fastdtw import dtw, fastdtw

__all__ = ["dtw", "fastdtw"]
