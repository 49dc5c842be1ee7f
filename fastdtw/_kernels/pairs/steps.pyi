from collections.abc import Sequence

class CompiledSteps:
    def __init__(
        self,
        moves: Sequence[tuple[int, int, Sequence[tuple[int, int, float]], float | tuple[float, ...]]],
        rule: int | None = None,
        parameters: Sequence[float] = (),
    ) -> None: ...
    @property
    def has_unit_moves(self) -> bool: ...
    @property
    def is_nondecreasing(self) -> bool: ...
    @property
    def adds_every_cost(self) -> bool: ...
    @property
    def max_column_step(self) -> int: ...
