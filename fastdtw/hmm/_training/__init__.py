"""Baum-Welch training: initialization, the E-step, the EM loop, and selection among initializations."""
