from fastdtw._typing import FloatArray

def compute_log_densities(
    frames: FloatArray, means: FloatArray, whitening: FloatArray, constants: FloatArray, out: FloatArray
) -> None: ...
def compute_scatter(
    frames: FloatArray, weights: FloatArray, means: FloatArray, out: FloatArray, allows_nan: bool
) -> None: ...
def mix_components(
    scores: FloatArray, log_weights: FloatArray, out: FloatArray, write_responsibilities: bool
) -> None: ...
def add_student_terms(
    values: FloatArray, locations: FloatArray, factors: FloatArray, exponents: FloatArray, out: FloatArray
) -> None: ...
