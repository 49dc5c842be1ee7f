"""Benchmarks of `fastdtw.torch` on CUDA, beside its peers. Each is skipped without CUDA or without its peer."""

from importlib import import_module

_BUNDLED_PEERS = "dtw_loss_functions.soft_dtw_implementations"
_MAX_PEER_LENGTHS = {"pysdtw": 1024, "maghoumi": 1024}
# The module, the class and the options of each loss.
LOSSES = {
    "fastdtw": ("fastdtw.torch", "SoftDTWLoss", {"divergence": False}),
    "pysdtw": ("pysdtw", "SoftDTW", {"use_cuda": True}),
    "maghoumi": (f"{_BUNDLED_PEERS}.soft_dtw_cuda_mag", "SoftDTW", {"use_cuda": True}),
    "sdtw-cuda-torch": (f"{_BUNDLED_PEERS}.soft_dtw_cuda_ron", "SoftDTW", {"fused": False}),
    "ddtw": ("ddtw", "SDTW", {"backend": "cuda_cpp", "normalization": "none"}),
}


def import_or_skip(name):
    try:
        return import_module(name)
    except ImportError as error:
        raise NotImplementedError from error  # asv skips a benchmark whose setup raises this


class _CudaBenchmark:
    """Base class that measures the function that `prepare_call` returns."""

    timeout = 600

    def setup(self, *parameters):
        torch = import_or_skip("torch")
        if not torch.cuda.is_available():
            raise NotImplementedError
        torch.manual_seed(0)
        self.cuda = torch.cuda
        self.call = self.prepare_call(torch, *parameters)
        self.time_call()  # The first call compiles the kernels.

    def time_call(self, *parameters):
        self.call()
        self.cuda.synchronize()

    def track_peak_memory(self, *parameters):
        self.cuda.reset_peak_memory_stats()
        baseline_bytes = self.cuda.memory_allocated()
        self.time_call()
        return self.cuda.max_memory_allocated() - baseline_bytes

    track_peak_memory.unit = "bytes"


class Loss(_CudaBenchmark):
    params = (
        [(32, 64, 1), (32, 256, 8), (32, 512, 80), (256, 256, 8), (64, 1024, 16), (256, 1024, 4), (8, 4096, 4)],
        list(LOSSES),
    )
    param_names = ("shape", "package")

    def prepare_call(self, torch, shape, package):
        if shape[1] > _MAX_PEER_LENGTHS.get(package, shape[1]):
            raise NotImplementedError
        module_name, class_name, options = LOSSES[package]
        loss = getattr(import_or_skip(module_name), class_name)(**options)
        x = torch.randn(shape, device="cuda", requires_grad=True)
        y = torch.randn(shape, device="cuda")
        return lambda: loss(x, y).sum().backward()


class Paths(_CudaBenchmark):
    params = ([(32, 200, 800), (8, 4096, 4096)],)
    param_names = ("shape",)

    def prepare_call(self, torch, shape):
        align_costs = import_module("fastdtw.torch").align_costs
        costs = torch.rand(shape, device="cuda")
        return lambda: align_costs(costs)


class DistanceMatrix(_CudaBenchmark):
    params = ([(2048, 128), (1024, 512)], ["float32", "float64"])
    param_names = ("shape", "dtype")

    def prepare_call(self, torch, shape, dtype):
        distance_matrix = import_module("fastdtw.torch").distance_matrix
        X, Y = torch.randn(2, *shape, device="cuda", dtype=getattr(torch, dtype)).cumsum(2)
        return lambda: distance_matrix(X, Y)


class ForcedAlignment(_CudaBenchmark):
    params = ([(32, 1000, 200), (1, 5000, 1200)], ["fastdtw", "torchaudio"])
    param_names = ("utterances_frames_tokens", "package")

    def prepare_call(self, torch, counts, package):
        batch_size, frame_count, token_count = counts
        log_probs = torch.randn(batch_size, frame_count, 32, device="cuda").log_softmax(2)
        targets = torch.randint(1, 32, (batch_size, token_count), device="cuda")
        if package == "fastdtw":
            align_batch = import_module("fastdtw.torch").forced_align
            return lambda: align_batch(log_probs, targets)
        align_utterance = import_or_skip("torchaudio.functional").forced_align
        return lambda: list(map(align_utterance, log_probs.split(1), targets.split(1)))
