"""What a result inherits so that a notebook shows it as tables."""

from typing import Any


class Shown:
    """A dataclass of figures. A field that holds more dataclasses gets a table of its own."""

    def _repr_html_(self) -> str:
        from gramlet.display.pages import result_page

        return result_page(self)

    def _rows(self) -> list[tuple[str, dict[str, Any]]]:
        """Return the rows of its data frame, each with its name."""
        from gramlet.display.rows import all_rows

        return all_rows(self)
