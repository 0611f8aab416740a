"""One small transformer block on the simulator, beside the same block in float64."""

import math

import numpy as np

import opsim

TOKENS, WIDTH, HEADS, VOCABULARY, EPS = 12, 32, 4, 50, 1e-5
HEAD = WIDTH // HEADS
KEEP_DTYPE = 0


def empty(*shape):
    return np.empty(shape, np.float32)


def split_heads(x):
    return x.reshape(TOKENS, HEADS, HEAD).transpose(1, 0, 2)


def on_device(tokens, w):
    def matmul(left, right):
        return opsim.call("aclnnMatmul", left, right, empty(*left.shape[:-1], right.shape[-1]), KEEP_DTYPE)

    def like(api, x, *arguments):
        return opsim.call(api, x, *arguments, empty(*x.shape))

    x = opsim.call("aclnnEmbedding", w["table"], tokens, empty(TOKENS, WIDTH))
    normed = opsim.call(
        "aclnnLayerNorm", x, [WIDTH], w["scale"], w["shift"], EPS, empty(*x.shape), None, None
    )
    q, k, v = (split_heads(matmul(normed, w[name])) for name in "qkv")
    scores = like("aclnnDivs", matmul(q, k.transpose(0, 2, 1)), math.sqrt(HEAD))
    is_visible = np.tri(TOKENS, dtype=bool)
    scores = opsim.call("aclnnSWhere", is_visible, scores, np.float32(-np.inf), empty(*scores.shape))
    heads = matmul(like("aclnnSoftmax", scores, -1), v)
    x = like("aclnnAdd", x, matmul(opsim.call("aclnnCat", list(heads), 1, empty(*x.shape)), w["o"]), 1)
    normed, _ = opsim.call("aclnnRmsNorm", x, w["scale"], EPS, empty(*x.shape), empty(TOKENS, 1))
    return like("aclnnAdd", x, matmul(like("aclnnGelu", matmul(normed, w["up"])), w["down"]), 1)


def in_float64(tokens, w):
    x = w["table"][tokens]
    normed = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + EPS) * w["scale"] + w["shift"]
    q, k, v = (split_heads(normed @ w[name]) for name in "qkv")
    powers = np.exp(q @ k.transpose(0, 2, 1) / math.sqrt(HEAD)) * np.tri(TOKENS)
    x = x + np.hstack(powers / powers.sum(-1, keepdims=True) @ v) @ w["o"]
    hidden = (x / np.sqrt((x * x).mean(1, keepdims=True) + EPS) * w["scale"]) @ w["up"]
    gate = (1 + np.tanh(math.sqrt(2 / math.pi) * (hidden + 0.044715 * hidden**3))) / 2
    return x + (hidden * gate) @ w["down"]


random = np.random.default_rng(0)
shapes = dict.fromkeys("qkvo", (WIDTH, WIDTH)) | dict.fromkeys(("scale", "shift"), (WIDTH,))
shapes |= {"table": (VOCABULARY, WIDTH), "up": (WIDTH, 4 * WIDTH), "down": (4 * WIDTH, WIDTH)}
weights = {name: random.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
tokens = random.integers(VOCABULARY, size=TOKENS)

expected = in_float64(tokens, {name: weight.astype(np.float64) for name, weight in weights.items()})
error = np.abs(on_device(tokens, weights) - expected).max() / np.abs(expected).max()
print(f"The largest error is {error:.2g} of the largest value.")
assert error < 1e-5
