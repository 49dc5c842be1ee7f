"""Soft-DTW and optimal paths through a batch of cost matrices.

One program fills one pair along antidiagonals, with one lane per row: at step s, lane k of a block of rows holds
column s - k. Costs accumulate in float64. Per-cell records are stored at [(column + lane) % column count][row], which
is dense and makes each step's stores contiguous.
"""

import torch
import triton
import triton.language as tl

from fastdtw.torch._triton.common import (
    INFINITY,
    choose_launch_options,
    get_boundary,
    launch_on_input_device,
    load_length,
    shift_lanes,
)

LN_2 = tl.constexpr(0.6931471805599453)
DIAGONAL = tl.constexpr(0)
LEFT = tl.constexpr(1)
UP = tl.constexpr(2)


@triton.jit
def get_record_index(step: tl.tensor, row: tl.tensor, max_n: tl.tensor, max_m: tl.tensor) -> tl.tensor:
    return (step % max_m).to(tl.int64) * max_n + row


@triton.jit
def encode_weights(up: tl.tensor, left: tl.tensor, diagonal: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Pack three softmin weights into two values. The largest is implied, so small weights and zeros stay exact.

    A negative value replaces the largest weight, and encodes the diagonal's as -(weight + a tiny constant).
    """
    is_up_largest = (up > diagonal) & (up >= left)
    is_left_largest = (left > diagonal) & (left > up)
    marked_diagonal = -(diagonal + 1e-30)
    return tl.where(is_up_largest, marked_diagonal, up), tl.where(is_left_largest, marked_diagonal, left)


@triton.jit
def decode_weights(first: tl.tensor, second: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Invert `encode_weights`."""
    marked_diagonal = tl.minimum(first, second)
    largest = 1 - tl.abs(first) - tl.abs(second)
    diagonal = tl.where(marked_diagonal < 0, -marked_diagonal - 1e-30, largest)
    return tl.where(first < 0, largest, first), tl.where(second < 0, largest, second), diagonal


@triton.jit
def fill_kernel(
    costs: tl.tensor,
    x_lengths: tl.tensor,
    y_lengths: tl.tensor,
    gammas: tl.tensor,
    boundaries: tl.tensor,
    records: tl.tensor,
    values: tl.tensor,
    max_n: tl.tensor,
    max_m: tl.tensor,
    IS_SOFT: tl.constexpr,
    IS_RECORDED: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Write each pair's accumulated cost and, per cell, its two encoded softmin weights or its best move."""
    pair = tl.program_id(0).to(tl.int64)
    n = load_length(x_lengths, pair, 1, max_n)
    m = load_length(y_lengths, pair, 1, max_m)
    lane = tl.arange(0, BLOCK)
    plane_size = (pair * 0 + max_n) * max_m
    costs += pair * plane_size
    records += pair * plane_size * (2 if IS_SOFT else 1)
    boundaries += pair * 2 * max_m
    if IS_SOFT:
        dtype = records.dtype.element_ty
        gamma = tl.load(gammas + pair)
        exponent_scale = 1 / (gamma * LN_2)
        log_scale = gamma * LN_2
    for block in range(tl.cdiv(n, BLOCK)):
        row = block * BLOCK + lane
        row_costs = costs + row.to(tl.int64) * max_m - lane
        row_above = get_boundary(boundaries, tl.cast(block + 1, tl.int32), max_m)
        last_row = get_boundary(boundaries, tl.cast(block, tl.int32), max_m) - lane
        left = tl.full([BLOCK], INFINITY, tl.float64)
        diagonal = tl.where(row == 0, 0.0, left)
        # Memory is read one step ahead, which keeps its latency off the dependency chain.
        cost = tl.load(row_costs, lane == 0, other=0.0)
        above = tl.load(row_above, block > 0, other=INFINITY)
        for step in range(m + tl.minimum(n - block * BLOCK, BLOCK) - 1):
            is_inside = (row < n) & (lane <= step) & (step - lane < m)
            next_cost = tl.load(row_costs + step + 1, (row < n) & (lane <= step + 1) & (step + 1 - lane < m), other=0.0)
            next_above = tl.load(row_above + step + 1, (step + 1 < m) & (block > 0), other=INFINITY)
            up = shift_lanes(left, above, BLOCK)
            minimum = tl.minimum(tl.minimum(left, diagonal, tl.PropagateNan.ALL), up, tl.PropagateNan.ALL)
            record = records + get_record_index(tl.cast(step, tl.int32), row, max_n, max_m)
            if IS_SOFT:
                origin = tl.where(minimum < INFINITY, minimum, 0.0)
                up_weight = tl.exp2(((origin - up) * exponent_scale).to(dtype))
                left_weight = tl.exp2(((origin - left) * exponent_scale).to(dtype))
                diagonal_weight = tl.exp2(((origin - diagonal) * exponent_scale).to(dtype))
                weight_sum = tl.maximum(up_weight + left_weight + diagonal_weight, 1.0)
                accumulated = minimum + cost - tl.log2(weight_sum) * log_scale
                if IS_RECORDED:
                    inverse = 1 / weight_sum
                    first, second = encode_weights(
                        up_weight * inverse, left_weight * inverse, diagonal_weight * inverse
                    )
                    tl.store(record, first, is_inside)
                    tl.store(record + plane_size, second, is_inside)
            else:
                accumulated = minimum + cost
                # As on the CPU, moves are compared after the cost is added.
                move = tl.where(left + cost <= accumulated, LEFT, UP)
                tl.store(record, tl.where(diagonal + cost <= accumulated, DIAGONAL, move).to(tl.int8), is_inside)
            left = tl.where(is_inside, accumulated, INFINITY)
            tl.store(last_row + step, left, is_inside & (lane == BLOCK - 1))
            diagonal = up
            cost = next_cost
            above = next_above
        tl.store(values + pair + 0 * lane, left, row == n - 1)
        tl.debug_barrier()  # other threads read `last_row` in the next block


@triton.jit
def backpropagate_kernel(
    records: tl.tensor,
    values: tl.tensor,
    x_lengths: tl.tensor,
    y_lengths: tl.tensor,
    boundaries: tl.tensor,
    expected: tl.tensor,
    max_n: tl.tensor,
    max_m: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """Write each cell's path probability. The pass is linear in the recorded weights, so it cannot overflow."""
    pair = tl.program_id(0).to(tl.int64)
    n = load_length(x_lengths, pair, 1, max_n)
    m = load_length(y_lengths, pair, 1, max_m)
    lane = tl.arange(0, BLOCK)
    plane_size = (pair * 0 + max_n) * max_m
    records += pair * plane_size * 2
    expected += pair * plane_size
    boundaries += pair * 2 * max_m
    dtype = expected.dtype.element_ty
    has_path = tl.abs(tl.load(values + pair)) < INFINITY
    block_count = tl.where(has_path, tl.cdiv(n, BLOCK), 0)
    for blocks_done in range(block_count):
        block = block_count - 1 - blocks_done
        row = block * BLOCK + lane
        row_expected = expected + row.to(tl.int64) * max_m - lane
        row_below = get_boundary(boundaries, block + 1, max_m)
        first_row = get_boundary(boundaries, block, max_m) + 0 * lane
        last_step = m + tl.minimum(n - block * BLOCK, BLOCK) - 2
        from_right = tl.where(row == n - 1, 1.0, 0.0).to(dtype)
        upward = tl.zeros([BLOCK], dtype)  # to the cell above each lane's previous cell
        diagonal_flow = tl.zeros([BLOCK], dtype)
        for steps_done in range(last_step + 1):
            step = last_step - steps_done
            is_inside = (row < n) & (lane <= step) & (step - lane < m)
            record = records + get_record_index(step, row, max_n, max_m)
            up_weight, left_weight, diagonal_weight = decode_weights(
                tl.load(record, is_inside, other=0.0), tl.load(record + plane_size, is_inside, other=0.0)
            )
            column = step - (BLOCK - 1)
            below = tl.load(row_below + column, (column >= 0) & (blocks_done > 0), other=0.0)
            from_below = tl.where(lane == BLOCK - 1, below, tl.gather(upward, tl.minimum(lane + 1, BLOCK - 1), 0))
            probability = tl.where(is_inside, from_right + from_below, 0.0)
            tl.store(row_expected + step, probability, is_inside)
            upward = probability * up_weight + diagonal_flow
            diagonal_flow = probability * diagonal_weight
            from_right = probability * left_weight
            tl.store(first_row + step, upward, is_inside & (lane == 0))
        tl.debug_barrier()  # other threads read `first_row` in the next block


@triton.jit
def trace_kernel(
    moves: tl.tensor,
    distances: tl.tensor,
    x_lengths: tl.tensor,
    y_lengths: tl.tensor,
    reversed_paths: tl.tensor,
    path_lengths: tl.tensor,
    max_n: tl.tensor,
    max_m: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """Write each pair's path from its last cell to its first, and its length, which is 0 without a finite distance."""
    pair = tl.program_id(0).to(tl.int64)
    moves += pair * max_n * max_m
    reversed_paths += pair * (max_n + max_m - 1) * 2
    has_path = tl.abs(tl.load(distances + pair)) < INFINITY
    i = tl.where(has_path, load_length(x_lengths, pair, 1, max_n) - 1, -1)
    j = load_length(y_lengths, pair, 1, max_m) - 1
    length = i * 0
    while (i >= 0) & (j >= 0):
        tl.store(reversed_paths + 2 * length, i)
        tl.store(reversed_paths + 2 * length + 1, j)
        move = tl.load(moves + get_record_index(j + i % BLOCK, i, max_n, max_m))
        i -= (move != LEFT).to(tl.int32)
        j -= (move != UP).to(tl.int32)
        length += 1
    tl.store(path_lengths + pair, length)


@launch_on_input_device
def compute_soft_alignment(
    costs: torch.Tensor,
    x_lengths: torch.Tensor,
    y_lengths: torch.Tensor,
    gammas: torch.Tensor,
    needs_alignment: bool,
    dtype: torch.dtype,
) -> tuple[torch.Tensor, torch.Tensor | None]:
    """Return the float64 soft-DTW of each pair and, if needed, its gradient with respect to `costs`.

    `costs` is a nonempty (batch, n, m) tensor of float32 or float64, and the other tensors have shape (batch,). The
    gradient is 0 in the padding, and for a pair whose value is infinite or NaN. `dtype` is that of the softmin
    weights and the gradient.
    """
    batch_size, n, m = costs.shape
    options = choose_launch_options(n)
    lengths = x_lengths.contiguous(), y_lengths.contiguous()
    values = costs.new_empty(batch_size, dtype=torch.float64)
    boundaries = values.new_empty(batch_size, 2, m)
    weights = costs.new_empty((batch_size, 2, m, n) if needs_alignment else (1,), dtype=dtype)
    inputs = costs.contiguous(), *lengths, gammas.double().contiguous()
    fill_kernel[(batch_size,)](*inputs, boundaries, weights, values, n, m, True, needs_alignment, **options)
    if not needs_alignment:
        return values, None
    expected = weights.new_zeros(batch_size, n, m)
    boundaries = weights.new_empty(batch_size, 2, m)
    backpropagate_kernel[(batch_size,)](weights, values, *lengths, boundaries, expected, n, m, **options)
    return values, expected


@launch_on_input_device
def compute_paths(
    costs: torch.Tensor, x_lengths: torch.Tensor, y_lengths: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the float64 distances, and int64 paths of shape (batch, n + m - 1, 2), padded with -1.

    The arguments are those of `compute_soft_alignment`. A pair whose distance is infinite or NaN has only padding.
    """
    batch_size, n, m = costs.shape
    options = choose_launch_options(n)
    lengths = x_lengths.contiguous(), y_lengths.contiguous()
    distances = costs.new_empty(batch_size, dtype=torch.float64)
    boundaries = distances.new_empty(batch_size, 2, m)
    moves = costs.new_empty(batch_size, m, n, dtype=torch.int8)
    unused_gammas = distances
    fill_kernel[(batch_size,)](
        costs.contiguous(), *lengths, unused_gammas, boundaries, moves, distances, n, m, False, True, **options
    )
    reversed_paths = costs.new_empty(batch_size, n + m - 1, 2, dtype=torch.int64)
    path_lengths = reversed_paths.new_empty(batch_size)
    trace_kernel[(batch_size,)](
        moves, distances, *lengths, reversed_paths, path_lengths, n, m, BLOCK=options["BLOCK"], num_warps=1
    )
    indices = (path_lengths[:, None] - 1 - torch.arange(n + m - 1, device=costs.device))[..., None]
    return distances, torch.where(indices >= 0, reversed_paths.take_along_dim(indices.clamp(min=0), 1), -1)
