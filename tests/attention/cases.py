"""Expressions that PyTorch and jobs both run, and the shapes of their floating operands."""

SDPA = "scaled_dot_product_attention"
HEADS = {"q": (2, 2, 5, 3), "k": (2, 2, 4, 3), "v": (2, 2, 4, 2)}
SPLIT = ", ".join(f"permute_dims({name}, [0, 2, 1, 3])" for name in "qkv")

CASES = {
    "layer": ("layer_norm(x, [19], w, b)", {"x": (2, 3, 19), "w": (19,), "b": (19,)}),
    "layer_of_two_axes": ("layer_norm(x, [3, 4], w, eps=0.1)", {"x": (5, 3, 4), "w": (3, 4)}),
    "layer_of_a_vector": ("layer_norm(x, [7], None, b)", {"x": (7,), "b": (7,)}),
    "rms": ("rms_norm(x, [19], w, eps=0.01)", {"x": (5, 19), "w": (19,)}),
    "rms_bare": ("rms_norm(x, [2, 3])", {"x": (4, 2, 3)}),
    "small_table": ("embedding(indices, w)", {"w": (5, 4)}),
    "large_table": ("embedding(indices, w)", {"w": (30, 2)}),
    "plain": (f"{SDPA}(q, k, v)", HEADS),
    "causal": (f"{SDPA}(q, k, v, is_causal=True, scale=0.9)", HEADS),
    "blind_query": (f"{SDPA}(q, k, v, attn_mask=allowed)", HEADS),
    "padding": (f"{SDPA}(q, k, v, attn_mask=padding)", HEADS),
    "learned_mask": (f"{SDPA}(q, k, v, attn_mask=m)", HEADS | {"m": (2, 5, 4)}),
    "shared_keys": (f"{SDPA}(q, k, v)", {"q": (2, 2, 5, 3), "k": (4, 3), "v": (2, 1, 4, 2)}),
    "split_heads": (
        f"{SDPA}({SPLIT}, attn_mask=padding)",
        {"q": (2, 5, 3, 2), "k": (2, 4, 3, 2), "v": (2, 4, 3, 1)},
    ),
    "labels": ("cross_entropy(x * 5, indices[0])", {"x": (7, 19)}),
    "gelu": ("gelu(x * 3)", {"x": (50,)}),
}
