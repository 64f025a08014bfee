"""Options that several commands share."""

from typing import Annotated, Any

from cyclopts import Group, Parameter

from gramlet.text.input_settings import InputSettings

Model = Annotated[str, Parameter(help="A model file, ours or fastText's.")]
Output = Annotated[
    str,
    Parameter(name=["--output", "-o"], help="The model to write; .bin and .ftz are fastText's."),
]
Json = Annotated[bool, Parameter(help="Print JSON.", show_default=False)]
K = Annotated[int, Parameter(name=["--k", "-k"], help="Labels to give each text; -1 for all.")]
Threshold = Annotated[float, Parameter(help="Leave out labels with a lower probability.")]
Threads = Annotated[int | None, Parameter(help="Default: all cores.")]
Reading = Annotated[InputSettings, Parameter(name="*", group=Group("Input", sort_key=2))]

DEFAULT_READING = InputSettings()


def keywords(*settings: Any) -> dict[str, Any]:
    """Return the fields of settings objects as keyword arguments."""
    return {name: value for each in settings for name, value in vars(each).items()}
