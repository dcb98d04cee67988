"""The text of each step of backpropagation through a 2-2-2 network."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from numpy.typing import NDArray

from helpers.plots.colours import BACKWARD_COLOUR, FORWARD_COLOUR

# Identifies a value in a Trace: ("a", layer, unit), ("W", layer, from, to), ("J",), ...
Key = tuple[Any, ...]


@dataclass
class Trace:
    """One example's forward and backward values. Sequences are (hidden, output)."""

    x: NDArray
    Y: NDArray
    W: Sequence[NDArray]
    b: Sequence[NDArray]
    z: Sequence[NDArray]
    a: Sequence[NDArray]
    J: float
    delta: Sequence[NDArray]
    dW: Sequence[NDArray]

    def format_value(self, key: Key) -> str:
        """Format the value that `key` identifies."""
        name, *indices = key
        if name == "J":
            return format_scalar(self.J)
        layer, *units = indices
        if layer == 0:
            return format_scalar(self.x[units[0]], exact=True)
        value = getattr(self, "delta" if name == "δ" else name)[layer - 1][*units]
        return format_scalar(value, exact=name in ("W", "b"))

    def format_factor(self, key: Key) -> str:
        """Format the value as a factor: in parentheses if it is negative."""
        text = self.format_value(key)
        return f"({text})" if text.startswith("−") else text


class Step(NamedTuple):
    """One step's text, and the keys of the values that it reads and computes."""

    title: str
    formula: str
    lines: list[str]
    input_keys: Collection[Key] = ()
    output_keys: Collection[Key] = ()
    colour: str = "black"


def list_steps(trace: Trace) -> list[Step]:
    """Return 14 steps: the start, five forward, seven backward and the end."""
    if (shapes := [W.shape for W in trace.W]) != [(2, 2), (2, 2)]:
        raise ValueError(f"trace.W must be two arrays of shape (2, 2), got {shapes}")
    start = Step(
        "Start: one example and twelve parameters",
        r"Wanted: $\partial J/\partial W$ and $\partial J/\partial b$ for all twelve",
        ["Each wire shows its weight.", "Each unit shows its bias, b."],
    )
    end = Step(
        "Done: twelve derivatives from two passes",
        r"A wire's gradient = $a$ at its start × $\delta$ at its end",
        ["A bias's gradient = its unit's δ.", "No parameter has changed yet."],
    )
    return [
        start,
        *(_describe_forward(trace, layer, j) for layer, j in product((1, 2), (0, 1))),
        _describe_cost(trace),
        _describe_output_deltas(trace),
        *(_describe_gradients(trace, 2, j) for j in (0, 1)),
        *(_describe_hidden_delta(trace, j) for j in (0, 1)),
        *(_describe_gradients(trace, 1, j) for j in (0, 1)),
        end,
    ]


def _format_dot_product(trace: Trace, pairs: Sequence[Any]) -> tuple[str, str]:
    """Format the sum of products over `pairs` of keys: in symbols, and in values."""
    symbols = " + ".join("".join(map(format_symbol, pair)) for pair in pairs)
    values = " + ".join(" × ".join(map(trace.format_factor, pair)) for pair in pairs)
    return symbols, values


def _describe_forward(trace: Trace, layer: int, j: int) -> Step:
    edges = [(("a", layer - 1, i), ("W", layer, i, j)) for i in (0, 1)]
    b, z, a = (("b", layer, j), ("z", layer, j), ("a", layer, j))
    symbols, values = _format_dot_product(trace, edges)
    title = f"Forward → {format_unit(layer, j)}"
    formula = f"${format_symbol(z)} = {symbols} + {format_symbol(b)}$"
    lines = [
        f"z = {values} + {trace.format_factor(b)} = {trace.format_value(z)}",
        f"{'ap'[layer - 1]} = σ({trace.format_value(z)}) = {trace.format_value(a)}",
    ]
    inputs = [*edges[0], *edges[1], b]
    return Step(title, formula, lines, inputs, [z, a], FORWARD_COLOUR)


def _describe_cost(trace: Trace) -> Step:
    outputs = [("a", 2, k) for k in (0, 1)]

    def format_log_terms(probabilities: list[str]) -> str:
        pairs = zip(probabilities, trace.Y, strict=True)
        return " ".join(f"− log({p})" if y else f"− log(1 − {p})" for p, y in pairs)

    formula = "$J$ = " + format_log_terms([f"${format_symbol(p)}$" for p in outputs])
    values = format_log_terms([trace.format_value(p) for p in outputs])
    lines = [f"J = {values}", f"J = {trace.format_value(('J',))}"]
    return Step("Forward → the cost", formula, lines, outputs, [("J",)], FORWARD_COLOUR)


def _describe_output_deltas(trace: Trace) -> Step:
    outputs, deltas = ([(name, 2, k) for k in (0, 1)] for name in "aδ")
    title, formula = "Backward ← δ of both outputs", r"$\delta^{(2)}_k = p_k - Y_k$"
    lines = [
        f"{format_unit(2, k)}:  δ = {trace.format_value(p)} − {y:g} "
        f"= {trace.format_value(deltas[k])}"
        for k, (p, y) in enumerate(zip(outputs, trace.Y, strict=True))
    ]
    return Step(title, formula, lines, outputs, deltas, BACKWARD_COLOUR)


def _describe_gradients(trace: Trace, layer: int, j: int) -> Step:
    delta, source = ("δ", layer, j), "x_i" if layer == 1 else "a^{(1)}_j"
    weight = f"W^{{({layer})}}_{{{'ij'[layer - 1]}{j + 1}}}"
    inputs = [("a", layer - 1, i) for i in (0, 1)]
    grads = [("dW", layer, i, j) for i in (0, 1)]
    title = f"Backward ← the wires into {format_unit(layer, j)}"
    formula = rf"$\partial J/\partial {weight} = {source}\,{format_symbol(delta)}$"
    lines = [
        f"from {format_unit(layer - 1, i)}:  {trace.format_value(inputs[i])} × "
        f"{trace.format_factor(delta)} = {trace.format_value(grads[i])}"
        for i in (0, 1)
    ]
    return Step(title, formula, lines, [delta, *inputs], grads, BACKWARD_COLOUR)


def _describe_hidden_delta(trace: Trace, j: int) -> Step:
    edges = [(("W", 2, j, k), ("δ", 2, k)) for k in (0, 1)]
    a, delta = ("a", 1, j), ("δ", 1, j)
    symbols, values = _format_dot_product(trace, edges)
    total = format_scalar(trace.W[1][j] @ trace.delta[1])
    derivative = trace.a[0][j] * (1 - trace.a[0][j])
    title, a_symbol = f"Backward ← δ of {format_unit(1, j)}", format_symbol(a)
    formula = rf"${format_symbol(delta)} = ({symbols})\;{a_symbol}(1 - {a_symbol})$"
    lines = [
        f"sum = {values} = {total}",
        f"δ = sum × slope = {total} × {derivative:.3f} = {trace.format_value(delta)}",
    ]
    inputs = [*edges[0], *edges[1], a]
    return Step(title, formula, lines, inputs, [delta], BACKWARD_COLOUR)


def format_unit(layer: int, j: int) -> str:
    return f"{('input', 'hidden unit', 'output')[layer]} {j + 1}"


def format_symbol(key: Key) -> str:
    """Return the TeX symbol for `key`."""
    name, layer, *units = key
    index = "".join(str(unit + 1) for unit in units)
    if name == "a" and layer != 1:
        return f"{'p' if layer else 'x'}_{index}"
    return f"{name}^{{({layer})}}_{{{index}}}".replace("δ", r"\delta")


def format_scalar(value: float, exact: bool = False) -> str:
    """Format `value` to three decimals, without trailing zeros if `exact`."""
    return (str(round(float(value), 3)) if exact else f"{value:.3f}").replace("-", "−")
