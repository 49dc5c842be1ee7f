"""Utilities that all kernels share: vector idioms, elementary functions, memory, threads and interrupts."""
