"""scikit-learn's protocol for classifiers. Its base classes would cost every prediction a second of importing."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, TypeVar, dataclass_transform

import numpy as np

from dasr.core.executor import available_cores

Class = TypeVar("Class")


@dataclass_transform()
def estimator(cls: type[Class]) -> type[Class]:
    """Makes a constructor that only stores the annotated parameters, as scikit-learn asks."""
    return dataclass(eq=False)(cls)


def threads_of(n_jobs: int | None) -> int:
    """As scikit-learn reads it: None is one, and -1 is all cores."""
    return max(available_cores() + 1 + n_jobs, 1) if n_jobs and n_jobs < 0 else n_jobs or 1


@estimator
class Estimator(ABC):
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in sorted(field.name for field in fields(self))}

    def set_params(self, **parameters: Any) -> Self:
        for name in parameters.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {name!r}.")
        vars(self).update(parameters)
        return self

    @abstractmethod
    def predict(self, turns: Any) -> Any: ...

    def score(self, turns: Any, acts: Sequence[str], sample_weight: Any = None) -> float:
        """The accuracy."""
        return float(np.average(self.predict(turns) == np.asarray(acts), weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())
