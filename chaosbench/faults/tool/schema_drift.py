from typing import Any

from chaosbench.faults.base import DirtyFault, DoesNotFit, Occasion
from chaosbench.faults.values import slots


class SchemaDrift(DirtyFault, frozen=True):
    """The next version of the API: a field is renamed, or everything moves under `data`."""

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        if not isinstance(value, dict | list):
            raise DoesNotFit
        fields = [(nest, key) for nest, key in slots(value) if isinstance(nest, dict)]
        if not fields or occasion.random.random() < 0.3:
            return {"data": value, "api_version": "2"}
        nest, key = occasion.random.choice(fields)
        first, *rest = key.split("_")
        renamed = first + "".join(map(str.title, rest))
        while renamed in nest:
            renamed += "_v2"
        nest[renamed] = nest.pop(key)
        return value
