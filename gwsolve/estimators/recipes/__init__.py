"""The ways to train, and the table that says which one a call of ``fit`` gets."""

from collections.abc import Callable
from dataclasses import dataclass

from gwsolve.estimators.recipes.as_written import minimise_rule, reweight_once_by_rule
from gwsolve.estimators.recipes.known_groups import raise_worst_groups
from gwsolve.estimators.recipes.settings import Settings
from gwsolve.estimators.recipes.two_stage import shift_once
from gwsolve.estimators.recipes.unknown_groups import follow_worst_cases
from gwsolve.estimators.task import Learner
from gwsolve.estimators.training_report import Trained


@dataclass(frozen=True)
class TrainingRecipe:
    """A way to train, and the calls that it serves. ``None`` matches any call."""

    train: Callable[[Learner, Settings], Trained]
    training: str | None
    has_rule: bool
    has_groups: bool | None = None

    def serves(self, training: str, has_rule: bool, has_groups: bool) -> bool:
        return (
            self.training in (None, training)
            and self.has_rule == has_rule
            and self.has_groups in (None, has_groups)
        )


#: The first that serves a call is used.
RECIPES = (
    TrainingRecipe(minimise_rule, "minimax", has_rule=True),
    TrainingRecipe(reweight_once_by_rule, "two-stage", has_rule=True),
    TrainingRecipe(raise_worst_groups, None, has_rule=False, has_groups=True),
    TrainingRecipe(follow_worst_cases, "minimax", has_rule=False),
    TrainingRecipe(shift_once, "two-stage", has_rule=False),
)
SCHEMES = tuple(dict.fromkeys(recipe.training for recipe in RECIPES if recipe.training))


def recipe_for(training: str, has_rule: bool, has_groups: bool) -> TrainingRecipe:
    for recipe in RECIPES:
        if recipe.serves(training, has_rule, has_groups):
            return recipe
    raise ValueError(f"training={training!r} has no recipe for this rule and these groups")
