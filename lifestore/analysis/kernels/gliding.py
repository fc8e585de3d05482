"""When gliding boxes are near resting ones."""

from math import ceil, floor, inf

from lifestore.analysis.kernels.layout import FAR, Glide
from lifestore.native.kernel import entry, inline, local
from lifestore.native.layout import Array
from lifestore.stepper.kernels.sparse_layout import Extent

new_extent = local(Extent)


@inline
def overlap_times(least: int, most: int, distance: int, period: int) -> tuple[float, float]:
    """When a point that leaves 0 at time 0 is from `least` to `most`. Out of order if it never is."""
    if not distance:
        return -inf, inf if least <= 0 <= most else -inf
    first, second = least / (distance / period), most / (distance / period)
    return min(first, second), max(first, second)


@inline
def near_times(glide: Glide, moving: Extent, fixed: Extent) -> tuple[bool, float, float]:
    """The reach is widened by a cell. That is far more than rounding can lose on coordinates below 2^48."""
    reach, period = glide.reach + 1, glide.period
    across = overlap_times(
        fixed.left - moving.right - reach, fixed.right - moving.left + reach, glide.dx, period
    )
    down = overlap_times(
        fixed.top - moving.bottom - reach, fixed.bottom - moving.top + reach, glide.dy, period
    )
    start, end = max(across[0], down[0]), min(across[1], down[1])
    return start <= end and end >= glide.since, start, end


@entry
def near_spans(
    glide: Glide, moving: Array[Extent], count: int, fixed: Array[Extent], fixed_count: int, spans: Array[int]
) -> int:
    """Goes on with the moving boxes, lists each meeting's first and last time, and counts them."""
    whole, listed, pairs = new_extent(), 0, 0
    whole.left, whole.top, whole.right, whole.bottom = FAR, FAR, -FAR, -FAR
    for index in range(fixed_count):
        box = fixed[index]
        whole.left, whole.top = min(whole.left, box.left), min(whole.top, box.top)
        whole.right, whole.bottom = max(whole.right, box.right), max(whole.bottom, box.bottom)
    while glide.done < count and pairs + fixed_count <= glide.room:
        box = moving[glide.done]
        glide.done += 1
        for index in range(fixed_count if near_times(glide, box, whole)[0] else 0):
            is_near, start, end = near_times(glide, box, fixed[index])
            if is_near:
                spans[2 * listed] = floor(min(max(start, -FAR), FAR))
                spans[2 * listed + 1] = ceil(min(end, FAR))
            listed, pairs = listed + is_near, pairs + 1
    return listed
