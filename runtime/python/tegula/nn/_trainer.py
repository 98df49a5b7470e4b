"""The trainer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tegula import _core
from tegula._errors import InputError
from tegula._tensor import Tensor, TensorLike, is_array
from tegula.nn._models import AnyModel, reify
from tegula.nn._optimizers import Optimizer
from tegula.nn._parameters import Graph
from tegula.nn._schedules import Schedule, constant_schedule

__all__ = ["Trainer"]

# No parameter's name starts with a colon.
STEPS = ":steps"


class Trainer:
    """Trains a model in place, with the same bits on any number of ranks.

    `loss(processor, batch)` gives one number from a processor in training mode and the list of a
    batch's tensors. It is called on stand-ins, once for each shape of batch; the whole step is
    then replayed. `max_norm` and `max_value` clip the gradients, `seed` decides what dropout
    draws, and `shards` is the number of parts into which a batch is cut.
    """

    def __init__(
        self,
        model: AnyModel,
        loss: Callable[[AnyModel, list[Tensor]], Tensor],
        optimizer: Optimizer,
        *,
        schedule: Schedule | None = None,
        max_norm: float | None = None,
        max_value: float | None = None,
        seed: int = 0,
        shards: int | None = None,
    ) -> None:
        def loss_in(graph: _core.Box, batch: list[Tensor]) -> Tensor:
            return loss(reify(model, Graph._of(graph), "training"), batch)

        schedule = schedule or constant_schedule()
        # The extension does not keep functions alive.
        self._parts = (loss_in, optimizer, schedule)
        self._native = _core.make_trainer(
            model._listed(),
            loss_in,
            optimizer._native,
            schedule._native,
            max_norm,
            max_value,
            seed,
            shards,
        )

    def step(self, batch: Sequence[TensorLike]) -> Tensor:
        """Starts a step, and gives its loss from before the update. A failure changes nothing."""
        if is_array(batch):
            raise InputError("Trainer: a batch is a list, such as [inputs, labels]")
        return _core.step_trainer(self._native, batch)

    def wait(self) -> None:
        """Waits for the steps so far, and raises what failed."""
        _core.wait_for_trainer(self._native)

    @property
    def steps(self) -> int:
        """The steps that have been started, and are not known to have failed."""
        return _core.steps_of(self._native)

    @property
    def learning_rate(self) -> float:
        """That of the next step."""
        return _core.learning_rate_of(self._native)

    def state(self) -> dict[str, Any]:
        """Waits, and gives all that a run needs to go on, as `Checkpoints.save` takes it.

        Parameters have their dotted names, the optimiser's state `NAME:SLOT`, and the count of
        steps `:steps`.
        """
        tensors, steps = _core.trainer_state(self._native)
        return {**tensors, STEPS: steps}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Takes the state of a trainer of the same model and optimiser, or changes nothing."""
        if STEPS not in state:
            raise InputError(f"restore: the state lacks '{STEPS}'")
        tensors = {name: value for name, value in state.items() if name != STEPS}
        _core.restore_trainer(self._native, tensors, state[STEPS])
