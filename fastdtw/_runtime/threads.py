"""A thread pool that is canceled by its first error, and that no thread outlives.

`concurrent.futures.ThreadPoolExecutor` rejects work once the main thread has finished, and joblib's pool polls every
10 ms, which is longer than many jobs.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from threading import Lock, Thread, current_thread
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")
_PENDING_BLOCKS_PER_WORKER = 8  # keeps the workers busy, and bounds the number of results in memory
_WAIT_TIMEOUT_SECONDS = 0.1  # on Windows, Ctrl-C does not interrupt a wait without a timeout


class CancellationToken:
    """A callback that cancels the kernels on worker threads, which do not receive KeyboardInterrupt."""

    is_canceled = False

    def __call__(self, _: int) -> None:
        if self.is_canceled:
            raise InterruptedError("the job was canceled")


class ThreadPool(Generic[Result]):
    """Runs ``function(*block, token)`` on up to `worker_count` threads.

    A thread exits when the queue is empty, so an abandoned pool cannot block the interpreter's exit.
    """

    def __init__(self, function: Callable[..., Result], worker_count: int):
        self._function = function
        self._worker_count = worker_count
        self._token = CancellationToken()
        self._lock = Lock()  # guards the queue, the active count and the errors
        self._queue: deque[tuple[tuple[Any, ...], Future[Result]]] = deque()
        self._active_count = 0
        self._errors: list[BaseException] = []  # the first is the cause, and the others may be cancellations
        self._threads: list[Thread] = []

    def map_blocks(self, blocks: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """Yield the result of each block, in order, or raise the first error of any block."""
        pending: deque[Future[Result]] = deque()
        try:
            for block in blocks:
                pending.append(self._submit_block(block))
                if len(pending) > _PENDING_BLOCKS_PER_WORKER * self._worker_count:
                    yield self._wait_for_result(pending.popleft())
            while pending:
                yield self._wait_for_result(pending.popleft())
        finally:
            self._token.is_canceled = True
            self._join_threads()
            self._errors.clear()  # their tracebacks refer to this pool

    def _submit_block(self, block: tuple[Any, ...]) -> "Future[Result]":
        future: Future[Result] = Future()
        with self._lock:
            self._queue.append((block, future))
            if self._active_count == self._worker_count:
                return future
            self._active_count += 1
        self._threads = [*filter(Thread.is_alive, self._threads), Thread(target=self._run_worker, name="fastdtw")]
        self._threads[-1].start()
        return future

    def _run_worker(self) -> None:
        while (task := self._pop_task()) is not None:
            block, future = task
            try:
                self._token(0)
                future.set_result(self._function(*block, self._token))
            except BaseException as error:
                with self._lock:
                    self._errors.append(error)
                    self._token.is_canceled = True
                future.cancel()
                future.set_running_or_notify_cancel()

    def _pop_task(self) -> "tuple[tuple[Any, ...], Future[Result]] | None":
        """Return the next task, or deregister the calling worker and return None."""
        with self._lock:
            if self._queue:
                return self._queue.popleft()
            self._active_count -= 1
            return None

    def _wait_for_result(self, future: "Future[Result]") -> Result:
        while not wait([future], timeout=_WAIT_TIMEOUT_SECONDS).done:
            pass
        if self._errors:
            raise self._errors[0]
        return future.result()

    def _join_threads(self) -> None:
        for thread in self._threads:
            # The garbage collector may close an abandoned generator on one of its own workers.
            while thread.is_alive() and thread is not current_thread():
                thread.join(_WAIT_TIMEOUT_SECONDS)
