"""For each algorithm that a chapter prints, edits that a reader might make.

An edit is (definition, old text, new text, names of the cells to run afterwards). The
output of the last of those cells must change.
"""

EDITS = {
    "01-digits": [
        ("parse_idx", ".reshape(shape)", ".reshape(shape) // 2", "parsed"),
        ("mosaic", "pad=1", "pad=3", "paste-sevens sevens"),
    ],
    "02-losses": [
        ("softmax", "np.exp(z -", "np.exp2(z -", "mean-loss"),
        (
            "categorical_crossentropy",
            "T.log(output[",
            "T.log2(output[",
            "seven table-of-seven",
        ),
        (
            "binary_crossentropy",
            "T.mean(target",
            "T.sum(target",
            "seven table-of-seven",
        ),
        ("mean_squared_error", "target) ** 2", "target) ** 4", "three-losses"),
        ("mean_absolute_error", "mean(abs(", "mean(2 * abs(", "three-losses"),
        ("smooth_l1", "0.5 * sigma", "0.25 * sigma", "three-losses"),
        (
            "hinge",
            "1 - target * output))",
            "2 - target * output))",
            "seven table-of-seven",
        ),
        ("squared_hinge", "output) ** 2", "output) ** 3", "seven table-of-seven"),
        ("log_softmax", "np.log(", "np.log2(", "from-scores"),
        ("log_softmax", "np.log(", "np.log2(", "nudges"),
    ],
    "03-softmax": [
        ("scores", "T.dot(x, W)", "T.dot(1 - x, W)", "one-epoch"),
        ("scores", " + b", "", "first-gradient first-descent sliders"),
        (
            "softmax_crossentropy",
            "T.mean(",
            "2 * T.mean(",
            "first-gradient first-gradient-figure",
        ),
        ("cost", " + lam / (2 * m) * T.sum(W**2)", " / 2", "sliders"),
        ("cost", " + lam / (2 * m) * T.sum(W**2)", " * 2", "first-descent"),
        ("descent_updates", "p - eta * g", "p - 0.1 * eta * g", "one-epoch"),
        ("descent_updates", "p - eta * g", "p - np.sqrt(2) * eta * g", "sliders"),
        (
            "minibatches",
            "range(0, m,",
            "range(0, m // 9,",
            "classic-run classic-errors",
        ),
        ("make_step", "(J, [W, b], eta)", "(J, [b], eta)", "one-epoch"),
    ],
    "04-training": [
        ("pad_and_crop", "2 * pixels + 1, size", "1, size", "changes augmentation"),
        ("extend_patience", "2 * t)", "0)", "real-run kept"),
        ("keep_best", "if error < best_error", "if t < 500", "real-run kept"),
    ],
    "05-one-vs-all": [
        ("sigmoid", "(1 + np", "(2 + np", "rivals contest"),
        ("softplus", "np.log1p(", "(", "at-zero"),
        ("add_ones", "ones_like", "zeros_like", "at-zero"),
        ("cost_and_gradient", "/ m + penalty", "+ penalty", "separable"),
        ("cost_and_gradient", "- y) / m", "- y) / m / 2", "valley"),
        ("predict", "argmax", "argmin", "rivals contest"),
    ],
    "06-networks": [
        ("CORNERS", "[1, 1]])", "[1, 0]])", "gates"),
        ("gate", "[bias]", "[-bias]", "gates"),
        ("xnor", "-30.0", "-10.0", "truth-table"),
        ("feed_forward", "@ W + b", "@ W", "our-cost"),
        ("target_rows", ", y] = True", ", K - 1 - y] = True", "our-cost"),
        ("sigmoid_loss", "len(Z)", "Z.size", "our-cost"),
    ],
    "07-backpropagation": [
        ("backward", " * derivative(A[layer])", "", "training"),
        ("cost_and_gradients", "if lam > 0", "if False", "training"),
        ("unroll", "p.ravel()", "p.T.ravel()", "fit training"),
        ("roll", "p.reshape(shape)", "p.reshape(shape, order='F')", "training"),
    ],
    "08-gradient-checking": [
        ("centred_differences", "(2 * epsilon)", "epsilon", "first-check"),
        ("centred_differences", "(2 * epsilon)", "epsilon", "muddled"),
        ("relative_error", " + np.linalg.norm(b)", " * 100", "first-check"),
    ],
    "09-initialisation": [
        (
            "initial_weights",
            "np.zeros(shape)",
            "np.eye(*shape)",
            "two-starts two-pictures",
        ),
        ("draw_params", "np.zeros(n_out)", "np.ones(n_out)", "two-starts two-pictures"),
    ],
    "10-training-a-network": [
        ("momentum_update", "v += g", "v += g / 2", "valley"),
        ("momentum_update", "p -= eta * v", "p -= 1e9 * v", "full-run full-curves"),
        ("wilson", "z=1.96", "z=3", "few-mistakes"),
    ],
    "11-your-handwriting": [
        ("centre_by_mass", "side / 2 -", "side / 3 -", "stages"),
        ("centre_by_mass", "side / 2 -", "side / 3 -", "pages page"),
    ],
    "12-autodiff": [
        ("Node", "np.asarray(array)", "np.asarray(array) + 1", "one-link"),
        ("value", 'getattr(x, "value", x)', 'getattr(x, "value", x) + 1', "one-link"),
        ("add", "(y, lambda g: g)", "(y, lambda g: 2 * g)", "example mended"),
        ("subtract", "lambda g: -g", "lambda g: g", "example mended"),
        ("multiply", "g * b", "g * a", "one-link"),
        ("divide", "-g * (a / b)", "g * (a / b)", "roots"),
        ("power", "g * n * a", "g * a", "agreement"),
        ("exp", "g * e", "g", "example mended"),
        ("log", "g / a", "g * a", "example mended"),
        ("activate", "g * derivative(a)", "g", "agreement"),
        ("walk_back", "key=lambda node: -depths[node]", "key=lambda node: 0", "mended"),
        ("unbroadcast", "g.sum(axis=0)", "g.mean(axis=0)", "arrays"),
        ("grad", "grads[parent] + term", "term", "mended"),
        ("matmul", "A.T @ g", "A.T @ g / len(A)", "agreement"),
        ("total", "g.reshape(sums.shape)", "2 * g.reshape(sums.shape)", "arrays"),
        ("reshape", "a.reshape(*shape)", "a[::-1].reshape(*shape)", "arrays"),
    ],
    "13-better-steps": [
        ("adam_update", "0.9, 0.999", "0.5, 0.999", "turn two-valleys"),
        ("decay_weights", "W *= 1 - eta", "W *= 1 - 3 * eta", "shrink weight-sizes"),
        ("dropout", "np.float32(1 - rate)", "np.float32(1)", "left-on"),
        ("normalise", "** 0.5", "** 0.4", "signal"),
    ],
    "14-convolutions": [
        ("cut_patches", "(strided, 3", "(2 * strided, 3", "patch-rows"),
        ("paste_patches", "+= G", "= G", "gradient-check"),
        ("patches", "paste_patches(G,", "paste_patches(-G,", "gradient-check"),
        ("convolve", "@ F.reshape", "@ -F.reshape", "small-run"),
        ("max_pool", "blocks.max", "blocks.min", "pooling"),
    ],
}
