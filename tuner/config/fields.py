"""The value types that hyperparameters are declared with."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from tuner.config import wrappers


def _no_booleans(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _fold_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_fold_case)

Count = Annotated[int, Field(ge=1), BeforeValidator(_no_booleans)]
Whole = Annotated[int, Field(ge=0), BeforeValidator(_no_booleans)]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_no_booleans)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Rate = Annotated[Positive, Field(le=1)]

Activation = Annotated[Literal["tanh", "relu", "elu", "sigmoid", "linear"], AnyCase]
HiddenDims = Annotated[list[Annotated[Count, Field(le=4096)]], Field(max_length=16)]
Wrapper = Annotated[str, AfterValidator(wrappers.checked)]
DemoEpisodes = Annotated[Count, Field(le=10_000)]
