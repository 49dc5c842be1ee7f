"""Rules that make the custom operators compatible with autograd and `torch.func`.

An operator's leading arguments, and all its outputs, have one entry per pair on their first axis. No operator needs an
autocast rule: their matrix products are in place, which autocast leaves unchanged.
"""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from fastdtw.torch._validation import get_result_dtype


def register_batching(operator: Any, batched_count: int) -> None:
    """Let `vmap` merge its axis into the batch axis of the first `batched_count` arguments of `operator`."""
    operator.register_vmap(partial(_call_with_merged_axis, operator, batched_count))


def _call_with_merged_axis(
    function: Callable[..., tuple[Tensor, ...]], batched_count: int, info: Any, axes: tuple[Any, ...], *arguments: Any
) -> tuple[tuple[Tensor, ...], tuple[int, ...]]:
    batches: list[Any] = [
        batch
        if batch is None
        else (batch.expand(info.batch_size, *batch.shape) if axis is None else batch.movedim(axis, 0))
        for batch, axis in zip(arguments[:batched_count], axes, strict=False)
    ]
    outputs = function(
        *(None if batch is None else batch.flatten(0, 1) for batch in batches), *arguments[batched_count:]
    )
    return tuple(output.unflatten(0, batches[0].shape[:2]) for output in outputs), (0,) * len(outputs)


def register_gradients(operator: Any, differentiable_count: int, batched_count: int) -> Callable[..., Tensor]:
    """Register the derivatives of `operator`, and return a differentiable function that computes its values.

    The operator returns one value per pair, and then the gradient of each value with respect to each of its first
    `differentiable_count` arguments. Its last argument has one flag per gradient, and skips those that are False.
    The returned function sets the flags itself.
    """
    all_flags = [True] * differentiable_count

    # The gradients are differentiable outputs, so that a second derivative reaches `backward` and is rejected there.
    class Function(torch.autograd.Function):
        @staticmethod
        def forward(*arguments: Any) -> tuple[Tensor, ...]:
            return operator(*arguments)

        @staticmethod
        def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
            ctx.set_materialize_grads(False)
            ctx.options = inputs[batched_count:-1]
            # `requires_grad` describes only the innermost of nested transforms, so a flag may have been missed.
            ctx.is_complete = all(
                is_computed or not is_needed
                for is_computed, is_needed in zip(inputs[-1], ctx.needs_input_grad, strict=False)
            )
            ctx.save_for_backward(*(output[1:] if ctx.is_complete else inputs[:batched_count]))
            ctx.save_for_forward(*inputs[:batched_count])
            ctx.gradient_options = [(gradient.shape, gradient.dtype) for gradient in output[1:]]

        @staticmethod
        def backward(ctx: Any, scales: Tensor | None, *second_scales: Tensor | None) -> tuple[Tensor | None, ...]:
            if any(scale is not None for scale in second_scales):
                raise NotImplementedError("soft-DTW has no second derivative in fastdtw.torch")
            results: list[Tensor | None] = [None] * len(ctx.needs_input_grad)
            if scales is None:
                return tuple(results)
            gradients = ctx.saved_tensors
            if not ctx.is_complete:
                flags = list(ctx.needs_input_grad[:differentiable_count])
                gradients = Function.apply(*ctx.saved_tensors, *ctx.options, flags)[1:]
            for index, gradient in enumerate(gradients):
                if ctx.needs_input_grad[index]:
                    results[index] = gradient * scales.to(gradient.dtype).view(-1, *[1] * (gradient.ndim - 1))
            return tuple(results)

        @staticmethod
        def jvp(ctx: Any, *tangents: Tensor | None) -> tuple[Tensor, ...]:
            values, *gradients = Function.apply(*ctx.saved_tensors, *ctx.options, all_flags)
            derivatives = torch.zeros_like(values)
            for gradient, tangent in zip(gradients, tangents, strict=False):
                if tangent is not None:  # Tangents in the padding may be NaN.
                    terms = torch.where(gradient == 0, 0, gradient * tangent)
                    derivatives = derivatives + terms.unsqueeze(-1).flatten(1).sum(1)
            # None would mean that second derivatives are 0, and it is unknown here whether they will be used.
            return derivatives, *(
                values.new_full(shape, torch.nan, dtype=dtype) for shape, dtype in ctx.gradient_options
            )

        @staticmethod
        def vmap(info: Any, axes: tuple[Any, ...], *arguments: Any) -> tuple[tuple[Tensor, ...], tuple[int, ...]]:
            return _call_with_merged_axis(compute_outputs, batched_count, info, axes, *arguments)

    vars(Function.forward)["__signature__"] = signature(Function.forward)  # `apply` inspects it on every call.

    def compute_outputs(*arguments: Any) -> tuple[Tensor, ...]:
        """Call the operator, with the flags that an inner transform has set and those that this level needs."""
        flags = [
            is_needed or (torch.is_grad_enabled() and tensor.requires_grad)
            for is_needed, tensor in zip(arguments[-1], arguments, strict=False)
        ]
        return Function.apply(*arguments[:-1], flags)

    # `torch.func` rejects the autograd rule of an operator, and Dynamo cannot trace a Function that defines `jvp`.
    @torch.compiler.allow_in_graph
    def compute_values(*arguments: Any) -> Tensor:
        return compute_outputs(*arguments, [False] * differentiable_count)[0]

    def setup_operator_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        Function.setup_context(ctx, inputs, output)
        ctx.mark_non_differentiable(*output[1:])

    operator.register_autograd(Function.backward, setup_context=setup_operator_context)
    register_batching(operator, batched_count)
    return compute_values


def allocate_gradient(tensor: Tensor, is_needed: bool) -> Tensor:
    """Allocate the zero gradient of `tensor`, or an empty placeholder with the same batch axis."""
    return tensor.new_zeros(tensor.shape if is_needed else (tensor.shape[0], 0), dtype=get_result_dtype(tensor))
