"""Distance matrices under standard DTW, with one pair per lane as on the CPU.

A program aligns one x with LANES series of y, in strips of ROWS rows that stay in registers. Strips are aligned to the
last row. The first strip's rows above the matrix get infinite frames, so no cell needs a mask unless there is a band.
"""

import torch
import triton
import triton.language as tl

from fastdtw.torch._triton.common import INFINITY, WARP_SIZE, get_boundary, launch_on_input_device, load_length

MAX_LANES = 128
MAX_PROGRAM_COUNT = 1056  # 8 per multiprocessor of an H100; each loops over its tiles
MAX_BOUNDARY_VALUES = 1 << 27
STRIP_ROWS = {torch.float32: 32, torch.float64: 16}


@triton.jit
def select_minimum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """Return the minimum. float64 has no such instruction, and a select is cheaper than the NaN-aware expansion."""
    return tl.where(a < b, a, b) if a.dtype == tl.float64 else tl.minimum(a, b)


@triton.jit
def raise_to_power(base: tl.tensor, power: tl.tensor) -> tl.tensor:
    return tl.exp2(tl.log2(base) * power)


@triton.jit
def compute_term(difference: tl.tensor, power: tl.tensor, METRIC: tl.constexpr) -> tl.tensor:
    if METRIC == "cityblock" or METRIC == "chebyshev":
        return tl.abs(difference)
    elif METRIC == "minkowski":
        return raise_to_power(tl.abs(difference), power)
    else:
        return difference * difference


@triton.jit
def finalize_cost(total: tl.tensor, power: tl.tensor, METRIC: tl.constexpr) -> tl.tensor:
    if METRIC == "euclidean":
        return tl.sqrt(total)
    elif METRIC == "minkowski":
        return raise_to_power(total, 1 / power)
    elif METRIC == "cosine":  # a total above 8 means that exactly one frame is zero; see `normalize_frames`
        return tl.where((total > 8) & (total < INFINITY), 1.0, 0.5 * total)
    else:
        return total


@triton.jit
def fill_matrix_kernel(
    xs: tl.tensor,
    ys: tl.tensor,
    x_lengths: tl.tensor,
    y_lengths: tl.tensor,
    max_offsets: tl.tensor,
    powers: tl.tensor,
    boundaries: tl.tensor,
    out: tl.tensor,
    x_count: tl.tensor,
    y_count: tl.tensor,
    max_n: tl.tensor,
    max_m: tl.tensor,
    channel_count: tl.tensor,
    METRIC: tl.constexpr,
    HAS_BAND: tl.constexpr,
    LANES: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Fill `out`. `xs` is [series][frame][channel], and `ys` is [frame][channel][series]."""
    lane = tl.arange(0, LANES)
    program = tl.program_id(0).to(tl.int64)
    boundary_size = (program * 0 + max_m) * LANES
    boundaries += program * 2 * boundary_size + lane
    frame_stride = (program * 0 + channel_count) * y_count
    group_count = tl.cdiv(y_count, LANES)
    power = tl.load(powers)
    infinity = tl.full([LANES], INFINITY, out.dtype.element_ty)
    for tile in range(program, (program * 0 + x_count) * group_count, tl.num_programs(0)):
        x_index = tl.cast(tile, tl.int64) // group_count
        y_index = tl.cast(tile, tl.int64) % group_count * LANES + lane
        is_used = y_index < y_count
        y_index = tl.minimum(y_index, y_count - 1)
        x = xs + x_index * max_n * channel_count
        n = load_length(x_lengths, x_index, 1, max_n)
        m = load_length(y_lengths, y_index, 1, max_m)
        column_count = tl.max(m, 0)
        if HAS_BAND:
            max_offset = tl.minimum(tl.maximum(tl.load(max_offsets + x_index * y_count + y_index), 0), 1 << 62)
        strip_count = tl.cdiv(n, ROWS)
        distance = infinity
        previous_begin = tl.zeros([LANES], tl.int32)  # the columns that `row_above` holds
        previous_end = tl.zeros([LANES], tl.int32)
        for strip in range(strip_count):
            first_row = n - (strip_count - strip) * ROWS
            row_above = get_boundary(boundaries, tl.cast(strip + 1, tl.int32), boundary_size)
            last_row = get_boundary(boundaries, tl.cast(strip, tl.int32), boundary_size)
            begin = n * 0
            end = column_count
            if HAS_BAND:  # |i (m - 1) - j (n - 1)| <= max_offset
                first_offset = first_row.to(tl.int64) * (m - 1)
                if n > 1:
                    begin = tl.min(tl.maximum(first_offset - max_offset, 0) // (n - 1), 0).to(tl.int32)
                    last_offset = first_offset + (ROWS - 1) * (m - 1).to(tl.int64) + max_offset
                    end = tl.minimum(tl.max(last_offset // (n - 1), 0) + 1, column_count).to(tl.int32)
            # The first channel of each row, and the accumulated costs in the previous column.
            first_channels = ()  # type: tuple[tl.tensor, ...]
            previous_column = ()  # type: tuple[tl.tensor, ...]
            for k in tl.static_range(ROWS):
                row = first_row + k
                first_channels += (tl.load(x + row.to(tl.int64) * channel_count, row >= 0, other=INFINITY),)
                previous_column += (tl.where(row == -1, 0.0, infinity),)
            has_corner = (previous_begin < begin) & (begin <= previous_end)
            corner = tl.load(row_above + (begin - 1).to(tl.int64) * LANES, has_corner, other=INFINITY)
            corner = tl.where(first_row == 0, 0.0, corner)
            # Memory is read one column ahead, which keeps its latency off the dependency chain.
            next_y = tl.load(ys + begin * frame_stride + y_index)
            next_up = tl.load(row_above + begin.to(tl.int64) * LANES, begin < previous_end, other=INFINITY)
            for column in range(begin, end):
                column_index = tl.cast(column, tl.int64)
                y = next_y
                up = next_up
                diagonal = corner
                corner = up
                next_y = tl.load(ys + tl.minimum(column_index + 1, max_m - 1) * frame_stride + y_index)
                next_up = tl.load(row_above + (column_index + 1) * LANES, column + 1 < previous_end, other=INFINITY)
                totals = ()  # type: tuple[tl.tensor, ...]
                for k in tl.static_range(ROWS):
                    totals += (compute_term(first_channels[k] - y, power, METRIC),)
                for channel in range(1, channel_count):
                    value = tl.load(ys + column_index * frame_stride + tl.cast(channel, tl.int64) * y_count + y_index)
                    new_totals = ()  # type: tuple[tl.tensor, ...]
                    for k in tl.static_range(ROWS):
                        point = tl.load(x + tl.maximum(first_row + k, 0).to(tl.int64) * channel_count + channel)
                        term = compute_term(point - value, power, METRIC)
                        new_totals += (tl.maximum(totals[k], term) if METRIC == "chebyshev" else totals[k] + term,)
                    totals = new_totals
                current_column = ()  # type: tuple[tl.tensor, ...]
                for k in tl.static_range(ROWS):
                    cost = finalize_cost(totals[k], power, METRIC)
                    if HAS_BAND:
                        offset = first_offset + k * (m - 1).to(tl.int64) - column_index * (n - 1)
                        cost = tl.where(tl.abs(offset) <= max_offset, cost, infinity)
                    up = cost + select_minimum(select_minimum(previous_column[k], diagonal), up)
                    diagonal = previous_column[k]
                    current_column += (up,)
                previous_column = current_column
                tl.store(last_row + column_index * LANES, up)
                distance = tl.where(column == m - 1, up, distance)
            previous_begin = tl.full([LANES], begin, tl.int32)
            previous_end = tl.full([LANES], end, tl.int32)
            tl.debug_barrier()  # the next strip's loads may be assigned to other threads than these stores
        tl.store(out + x_index * y_count + y_index, distance, is_used)


def normalize_frames(batch: torch.Tensor) -> torch.Tensor:
    """Scale each frame to a unit vector, and append a channel that is 4 for a zero frame and otherwise 0."""
    max_magnitudes = batch.abs().amax(2, keepdim=True)
    is_zero = max_magnitudes == 0
    scaled = batch / max_magnitudes.masked_fill(is_zero, 1)
    return torch.cat([scaled / scaled.norm(dim=2, keepdim=True).clamp(min=1), 4 * is_zero.to(batch.dtype)], 2)


@launch_on_input_device
def compute_distance_matrix(
    X: torch.Tensor,
    Y: torch.Tensor,
    x_lengths: torch.Tensor,
    y_lengths: torch.Tensor,
    metric: str,
    power: float,
    max_offsets: torch.Tensor | None,
) -> torch.Tensor:
    """Return the (len(X), len(Y)) distances, in the dtype of the nonempty (count, length, channels) batches.

    `metric` is "cityblock", "sqeuclidean", "euclidean", "chebyshev", "cosine", or "minkowski" of order `power`,
    whose terms are not rescaled and so must stay in range.
    `max_offsets` is None, or an int64 matrix with each pair's band: |i (m - 1) - j (n - 1)| <= max_offset. The result
    is undefined for a series that is not finite within its length.
    """
    if metric == "cosine":
        X = normalize_frames(X)
        Y = normalize_frames(Y)
    x_count, n, channel_count = X.shape
    y_count, m, _ = Y.shape
    lane_count = min(max(triton.next_power_of_2(y_count), WARP_SIZE), MAX_LANES)
    tile_count = x_count * triton.cdiv(y_count, lane_count)
    program_count = max(min(tile_count, MAX_PROGRAM_COUNT, MAX_BOUNDARY_VALUES // (2 * m * lane_count)), 1)
    out = X.new_empty(x_count, y_count)
    fill_matrix_kernel[(program_count,)](
        X.contiguous(),
        Y.permute(1, 2, 0).contiguous(),
        x_lengths.contiguous(),
        y_lengths.contiguous(),
        x_lengths if max_offsets is None else max_offsets.contiguous(),
        X.new_full((1,), power),
        X.new_empty(program_count, 2, m, lane_count),
        out,
        x_count,
        y_count,
        n,
        m,
        channel_count,
        METRIC=metric,
        HAS_BAND=max_offsets is not None,
        LANES=lane_count,
        ROWS=STRIP_ROWS[X.dtype],
        num_warps=lane_count // WARP_SIZE,
    )
    return out
