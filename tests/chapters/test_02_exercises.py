"""Chapter 2's checkers diagnose each incorrect answer and accept correct ones."""

import math
from functools import partial

import numpy as np
import pytest
from scipy import special

from helpers.exercises import check
from helpers.exercises.chapter02 import EXERCISES


def normalise_sum(e, axis=1):
    return e / e.sum(axis=axis, keepdims=True)


def subtract_max(z):
    return z - z.max(axis=1, keepdims=True)


def compute_softmax_in_place(z):
    z -= z.max(axis=1, keepdims=True)
    return normalise_sum(np.exp(z))


SOFTMAX_FAULTS = [
    ("softmax over the wrong axis", lambda z: special.softmax(z, axis=0)),
    ("softmax over the wrong axis", lambda z: np.exp(z) / np.exp(z).sum(axis=0)),
    ("softmax over the whole matrix", lambda z: np.exp(z) / np.exp(z).sum()),
    (
        "the maximum taken over the wrong axis",
        lambda z: normalise_sum(np.exp(z - z.max(0))),
    ),
    ("a missing `keepdims`", lambda z: normalise_sum(np.exp(z - z.max(axis=1)))),
    (
        "a missing `keepdims`",
        lambda z: np.exp(subtract_max(z)) / np.exp(subtract_max(z)).sum(1),
    ),
    ("a missing `keepdims`", lambda z: np.exp(z) / np.exp(z).sum(1)),
    ("overflow at large scores", lambda z: normalise_sum(np.exp(z))),
    (
        "underflow at very negative scores",
        lambda z: normalise_sum(np.exp(z - z.max(axis=1, keepdims=True).clip(0))),
    ),
    ("one maximum for the whole matrix", lambda z: normalise_sum(np.exp(z - z.max()))),
    ("clipped scores", lambda z: normalise_sum(np.exp(z.clip(-50, 50)))),
    ("changing the input in place", compute_softmax_in_place),
]


def make_crossentropy(softmax):
    """Return a cross-entropy function that takes its probabilities from `softmax`."""
    return lambda z, y: np.mean(
        [-np.log(p[k]) for p, k in zip(softmax(z), y, strict=True)]
    )


def compute_loss_terms(z, y):
    """Return -Y * log p, with shape (m, K)."""
    return -np.eye(z.shape[1])[y] * special.log_softmax(z, axis=1)


def compute_stable_softmax(z):
    return special.softmax(z, axis=1)


def compute_smooth_l1(
    output,
    target,
    s,
    *,
    is_quadratic=lambda d, s: abs(d) < 1 / s,
    quadratic_loss=lambda d, s: s * d * d / 2,
    linear_loss=lambda d, s: abs(d) - 1 / (2 * s),
    derivative=lambda d, s: min(max(s * d, -1), 1),
    divisor=len,
):
    """Compute smooth L1 element-wise. Each keyword argument can inject one fault."""
    total, gradient = 0, np.zeros(output.shape)
    for index, d in np.ndenumerate(output - target):
        total += quadratic_loss(d, s) if is_quadratic(d, s) else linear_loss(d, s)
        gradient[index] = derivative(d, s)
    return total / divisor(output), gradient / divisor(output)


def compute_smooth_l1_in_place(output, target, s):
    output -= target
    return compute_smooth_l1(output, 0, s)


def make_scaled_smooth_l1(get_gradient_factor):
    def answer(output, target, s):
        value, gradient = compute_smooth_l1(output, target, s)
        return value, gradient * get_gradient_factor(output)

    return answer


def compute_soft_label_loss(
    Z,
    Q,
    *,
    log_p=lambda Z: special.log_softmax(Z, axis=1),
    value=lambda log_P, Q: -np.mean(np.sum(Q * log_P, axis=1)),
    gradient=lambda Z, Q: (compute_stable_softmax(Z) - Q) / len(Z),
):
    """Compute cross-entropy on soft labels. Each keyword argument can inject one fault."""
    return value(log_p(Z), Q), gradient(Z, Q)


def differentiate_soft_label_loss(Z, Q):
    perturbations = 1e-5 * np.eye(Z.size).reshape(-1, *Z.shape)
    derivatives = [
        (compute_soft_label_loss(Z + dZ, Q)[0] - compute_soft_label_loss(Z - dZ, Q)[0])
        / 2e-5
        for dZ in perturbations
    ]
    return compute_soft_label_loss(Z, Q)[0], np.reshape(derivatives, Z.shape)


def convert_to_one_hot(Q):
    return Q.max(axis=1, keepdims=True) == Q


INCORRECT_ANSWERS = {
    "soft_loss": [
        (
            "a target cut down to its likeliest class",
            lambda Z, Q: compute_soft_label_loss(Z, convert_to_one_hot(Q)),
        ),
        (
            "p and q exchanged",
            partial(
                compute_soft_label_loss,
                value=lambda L, Q: -(np.exp(L) * np.log(Q)).sum(1).mean(),
            ),
        ),
        (
            "a sum for a mean",
            partial(compute_soft_label_loss, value=lambda L, Q: -np.sum(Q * L)),
        ),
        (
            "a mean over all m × K entries",
            partial(compute_soft_label_loss, value=lambda L, Q: -np.mean(Q * L)),
        ),
        (
            "a gradient without the mean's 1/m",
            partial(
                compute_soft_label_loss,
                gradient=lambda Z, Q: compute_stable_softmax(Z) - Q,
            ),
        ),
        (
            "a gradient that still uses a one-hot row",
            partial(
                compute_soft_label_loss,
                gradient=lambda Z, Q: (
                    (compute_stable_softmax(Z) - convert_to_one_hot(Q)) / len(Z)
                ),
            ),
        ),
        (
            "a gradient with respect to the probabilities",
            partial(
                compute_soft_label_loss,
                gradient=lambda Z, Q: -Q / compute_stable_softmax(Z) / len(Z),
            ),
        ),
        (
            "scores in place of probabilities in the gradient",
            partial(compute_soft_label_loss, gradient=lambda Z, Q: (Z - Q) / len(Z)),
        ),
        (
            "a gradient that forgets the other classes",
            partial(
                compute_soft_label_loss,
                gradient=lambda Z, Q: -Q * (1 - compute_stable_softmax(Z)) / len(Z),
            ),
        ),
        (
            "log(0)",
            partial(
                compute_soft_label_loss,
                log_p=lambda Z: np.log(compute_stable_softmax(Z)),
            ),
        ),
        (
            "a small number added to hide log(0)",
            partial(
                compute_soft_label_loss,
                log_p=lambda Z: np.log(compute_stable_softmax(Z) + 1e-12),
            ),
        ),
        (
            "overflow at large scores",
            partial(
                compute_soft_label_loss,
                log_p=lambda Z: Z - np.log(np.exp(Z).sum(1))[:, None],
            ),
        ),
        (
            "a missing minus sign",
            partial(
                compute_soft_label_loss,
                gradient=lambda Z, Q: (Q - compute_stable_softmax(Z)) / len(Z),
            ),
        ),
    ],
    "softmax": [
        *SOFTMAX_FAULTS,
        ("a missing exponential", normalise_sum),
        ("a missing division", lambda z: np.exp(subtract_max(z))),
        (
            "a subtraction the wrong way round",
            lambda z: normalise_sum(np.exp(-subtract_max(z))),
        ),
        ("a transposed result", lambda z: special.softmax(z.T, axis=0)),
    ],
    "crossentropy": [
        *[(name, make_crossentropy(softmax)) for name, softmax in SOFTMAX_FAULTS],
        (
            "a missing minus sign",
            lambda z, y: -compute_loss_terms(z, y).sum(axis=1).mean(),
        ),
        (
            "a missing minus sign",
            lambda z, y: -make_crossentropy(compute_stable_softmax)(z, y),
        ),
        ("a sum for a mean", lambda z, y: compute_loss_terms(z, y).sum()),
        (
            "a sum for a mean",
            lambda z, y: len(y) * make_crossentropy(compute_stable_softmax)(z, y),
        ),
        ("a mean over all m × K entries", lambda z, y: compute_loss_terms(z, y).mean()),
        ("a missing mean", lambda z, y: compute_loss_terms(z, y).sum(axis=1)),
        (
            "a shift in only one of the two terms",
            lambda z, y: np.mean(
                special.logsumexp(subtract_max(z), 1) - z[range(len(y)), y]
            ),
        ),
        (
            "whole columns picked by `[:, y]`",
            lambda z, y: -np.log(compute_stable_softmax(z)[:, y]).mean(),
        ),
        ("scores taken for probabilities", make_crossentropy(lambda z: z)),
        (
            "a logarithm to another base",
            lambda z, y: make_crossentropy(compute_stable_softmax)(z, y) / math.log(2),
        ),
        ("log(0)", make_crossentropy(compute_stable_softmax)),
        (
            "log(0)",
            lambda z, y: (
                -np.sum(np.eye(z.shape[1])[y] * np.log(compute_stable_softmax(z)))
                / len(y)
            ),
        ),
        (
            "overflow at large scores",
            lambda z, y: np.mean(np.log(np.exp(z).sum(1)) - z[range(len(y)), y]),
        ),
        (
            "a small number added to hide log(0)",
            make_crossentropy(lambda z: compute_stable_softmax(z) + 1e-12),
        ),
        (
            "a small number added to hide log(0)",
            make_crossentropy(lambda z: compute_stable_softmax(z).clip(1e-7)),
        ),
    ],
    "smooth_l1": [
        ("a sum for a mean", partial(compute_smooth_l1, divisor=lambda o: 1)),
        ("a mean over all m × K entries", partial(compute_smooth_l1, divisor=np.size)),
        (
            "a missing absolute value",
            partial(compute_smooth_l1, is_quadratic=lambda d, s: d < 1 / s),
        ),
        (
            "a missing absolute value",
            partial(compute_smooth_l1, linear_loss=lambda d, s: d - 0.5 / s),
        ),
        (
            "a switch at the wrong place",
            partial(compute_smooth_l1, is_quadratic=lambda d, s: abs(d) < 1),
        ),
        (
            "a switch at the wrong place",
            partial(compute_smooth_l1, is_quadratic=lambda d, s: abs(d) < s),
        ),
        (
            "a switch at the wrong place",
            partial(compute_smooth_l1, is_quadratic=lambda d, s: abs(d) < s**-2),
        ),
        (
            "a switch at the wrong place",
            partial(compute_smooth_l1, is_quadratic=lambda d, s: abs(d) > 1 / s),
        ),
        (
            "two pieces that do not meet",
            partial(compute_smooth_l1, linear_loss=lambda d, s: abs(d)),
        ),
        (
            "two pieces that do not meet",
            partial(compute_smooth_l1, linear_loss=lambda d, s: abs(d) - 0.5),
        ),
        (
            "two pieces that do not meet",
            partial(compute_smooth_l1, linear_loss=lambda d, s: abs(d) - s / 2),
        ),
        (
            "a parabola of the wrong steepness",
            partial(compute_smooth_l1, quadratic_loss=lambda d, s: (s * d) ** 2 / 2),
        ),
        (
            "a parabola of the wrong steepness",
            partial(compute_smooth_l1, quadratic_loss=lambda d, s: s * d * d),
        ),
        (
            "a gradient that has lost its sign",
            partial(compute_smooth_l1, derivative=lambda d, s: min(s * abs(d), 1)),
        ),
        ("a gradient without the mean's 1/m", make_scaled_smooth_l1(len)),
        (
            "a gradient with the wrong power of σ",
            partial(
                compute_smooth_l1,
                derivative=lambda d, s: d if abs(d) < 1 / s else np.sign(d),
            ),
        ),
        (
            "0/0 at a miss of zero",
            partial(
                compute_smooth_l1,
                derivative=lambda d, s: d / abs(d) * min(s * abs(d), 1),
            ),
        ),
        ("a missing minus sign", make_scaled_smooth_l1(lambda o: -1)),
        ("changing the input in place", compute_smooth_l1_in_place),
    ],
}


def compute_softmax_with_loops(z):
    rows = [[math.exp(logit - max(row)) for logit in row] for row in z]
    return [[e / sum(row) for e in row] for row in rows]


def compute_softmax_with_einsum(z):
    e = np.exp(subtract_max(z))
    return np.einsum("ik,i->ik", e, 1 / np.einsum("ik->i", e))


def compute_crossentropy_float32(z, y):
    z = z.astype(np.float32)
    return np.mean(np.logaddexp.reduce(z, axis=1) - z[range(len(y)), y])


def compute_smooth_l1_float32(output, target, s):
    d = (output - target).astype(np.float32)
    return special.huber(1 / s, d).sum(1).mean() * s, np.clip(s * d, -1, 1) / len(d)


CORRECT_ANSWERS = [
    ("softmax", compute_softmax_with_loops),
    ("softmax", compute_softmax_with_einsum),
    ("softmax", lambda z: compute_stable_softmax(z.astype(np.float32))),
    ("softmax", lambda z: 1 / np.exp(z[:, None, :] - z[:, :, None]).sum(axis=2)),
    ("crossentropy", lambda z, y: np.einsum("ik->", compute_loss_terms(z, y)) / len(y)),
    ("crossentropy", compute_crossentropy_float32),
    ("soft_loss", compute_soft_label_loss),
    ("soft_loss", differentiate_soft_label_loss),
    ("smooth_l1", compute_smooth_l1),
    ("smooth_l1", lambda *inputs: list(compute_smooth_l1(*inputs))),
    ("smooth_l1", compute_smooth_l1_float32),
]


@pytest.mark.parametrize(
    ("exercise", "mistake", "answer"),
    [
        (exercise, *fault)
        for exercise, faults in INCORRECT_ANSWERS.items()
        for fault in faults
    ],
)
def test_checker_diagnoses_mistake(exercise, mistake, answer):
    verdict = check(exercise, answer)
    assert verdict.mistake == mistake, verdict


@pytest.mark.parametrize("exercise", EXERCISES)
def test_every_mistake_is_covered(exercise):
    covered_names = {name for name, _ in INCORRECT_ANSWERS[exercise]}
    assert {mistake.name for mistake in EXERCISES[exercise].mistakes} <= covered_names


@pytest.mark.parametrize(("exercise", "answer"), CORRECT_ANSWERS)
def test_checker_accepts_correct_answer(exercise, answer):
    verdict = check(exercise, answer)
    assert verdict.ok, verdict


def test_smooth_l1_checker_reports_missing_gradient():
    verdict = check("smooth_l1", lambda *inputs: compute_smooth_l1(*inputs)[0])
    assert "should be 2 parts (a number, (1, 1))" in verdict.message
