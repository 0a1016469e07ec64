"""A matrix product, a layer norm and flash attention in Triton, and a kernel with a mistake."""
import triton
import triton.language as tl


@triton.jit
def matrix_product(a, b, out, rows, columns, depth, TILE: tl.constexpr, STEP: tl.constexpr):
    row = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    column = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, depth, STEP):
        across = start + tl.arange(0, STEP)[None, :]
        down = start + tl.arange(0, STEP)[:, None]
        left = tl.load(a + row * depth + across, (row < rows) & (across < depth), 0.0)
        right = tl.load(b + down * columns + column, (down < depth) & (column < columns), 0.0)
        total = tl.dot(left, right, total)
    tl.store(out + row * columns + column, total.to(tl.float16), (row < rows) & (column < columns))


@triton.jit
def layer_norm(x, weight, bias, out, width, epsilon, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    inside = column < width
    place = tl.program_id(0) * width + column
    values = tl.load(x + place, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, values - tl.sum(values) / width, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred) / width + epsilon)
    result = normal * tl.load(weight + column, inside) + tl.load(bias + column, inside)
    tl.store(out + place, result.to(tl.float16), inside)


@triton.jit
def flash_attention(q, k, v, out, tokens, scale, GROUP: tl.constexpr, WIDTH: tl.constexpr, TILE: tl.constexpr):
    """Causal. The arrays are [head, token, WIDTH], and GROUP heads of q share one of k and v."""
    head = tl.program_id(1)
    token = tl.program_id(0) * TILE + tl.arange(0, TILE)
    feature = tl.arange(0, WIDTH)[None, :]
    place = (head * tokens + token[:, None]) * WIDTH + feature
    queries = tl.load(q + place, token[:, None] < tokens, 0.0)

    highest = tl.full((TILE,), float("-inf"), tl.float32)
    weight_sum = tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        earlier = start + tl.arange(0, TILE)
        source = (head // GROUP * tokens + earlier[:, None]) * WIDTH + feature
        keys = tl.load(k + source, earlier[:, None] < tokens, 0.0)
        values = tl.load(v + source, earlier[:, None] < tokens, 0.0)
        scores = tl.dot(queries, tl.trans(keys)) * scale
        scores = tl.where(earlier[None, :] <= token[:, None], scores, float("-inf"))
        new_highest = tl.maximum(highest, tl.max(scores, 1))
        shrink = tl.exp(highest - new_highest)
        weights = tl.exp(scores - new_highest[:, None])
        weight_sum = weight_sum * shrink + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.float16), values, total * shrink[:, None])
        highest = new_highest
    tl.store(out + place, (total / weight_sum[:, None]).to(tl.float16), token[:, None] < tokens)


@triton.jit
def double(x, out, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    values = tl.load(x + column, column < width)
    tl.store(out + column, 2 * values, column <= width)  # the wrong mask
