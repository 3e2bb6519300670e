"""A widget around a plain function."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets

from harness.display.tables import shown
from harness.errors import ConfigError


class Panel(ipywidgets.VBox):  # type: ignore[misc]
    def __repr__(self) -> str:
        return "[A widget appears here when you run this cell in JupyterLab.]"


class _Result(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("result.js").read_text(encoding="utf-8")
    # ipywidgets draws a menu's arrow in black. The browser's own takes the colour of the text.
    _css = """
    .widget-dropdown.harness-menu > select { appearance: auto; background-image: none; }
    .harness-result { line-height: 1.5; margin: 4px 2px; overflow-x: auto; }
    .harness-result.jp-RenderedHTMLCommon > pre { margin: 0; word-break: normal; }
    """
    value = traitlets.Unicode().tag(sync=True)  # HTML.
    given = traitlets.Dict().tag(sync=True)  # What each control held then, by the control's id.

    def show(self, result: object, controls: Iterable[Any]) -> None:
        with self.hold_sync():
            self.value = shown(result).markup
            self.given = {
                control.model_id: control.get_state(
                    "index" if control.has_trait("index") else "value"
                )
                for control in controls
            }


def explore(function: Callable[..., Any], *, button: str = "", **controls: Any) -> Panel:
    """Call `function` with the controls' values: at each change, or when `button` is pressed.

    A control is text (a text box, of several lines if the text has a line break), a list (a menu)
    or (low, high, start) (a slider). A result is shown only under the values that gave it.
    """
    inputs = {name: _control(name, kind) for name, kind in controls.items()}
    run_button = ipywidgets.Button(description=button, button_style="primary")
    output = _Result()

    def values() -> dict[str, Any]:
        return {name: control.value for name, control in inputs.items()}

    def show(result: object) -> None:
        output.show(result, inputs.values())

    def update(_: object = None) -> None:
        show(_outcome(function, values()))

    def invite(_: object = None) -> None:
        show(f'Press "{button}" to see the result. It waits for any cell that is running.')

    def lock(locked: bool) -> None:
        for control in (*inputs.values(), run_button):
            control.disabled = locked

    def run(_: object) -> None:
        # The kernel hears of no change until the call ends, so the reader can make none meanwhile.
        lock(True)
        show("Running...")
        try:
            result = _outcome(function, given := values())
        finally:
            lock(False)
        if given == values():
            show(result)

    on_change = invite if button else update
    for control in inputs.values():
        control.observe(on_change, "value")
    on_change()
    run_button.on_click(run)
    return Panel([*inputs.values(), *([run_button] if button else []), output])


def _outcome(function: Callable[..., Any], values: dict[str, Any]) -> object:
    """What the call returned, or how else it ended."""
    try:
        return function(**values)
    except ConfigError as error:  # Its message is written for whoever typed the value.
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    except KeyboardInterrupt:
        return "Interrupted."


def _control(name: str, kind: Any) -> Any:
    appearance = {
        "description": name.replace("_", " "),
        "style": {"description_width": "9em"},
        "layout": {"width": "min(46em, 95%)"},
    }
    if isinstance(kind, tuple):
        low, high, start = kind
        return ipywidgets.IntSlider(start, min=low, max=high, **appearance)
    if isinstance(kind, list):
        return ipywidgets.Dropdown(options=kind, **appearance).add_class("harness-menu")
    if "\n" in kind:
        return ipywidgets.Textarea(kind, rows=3, **appearance)
    return ipywidgets.Text(kind, **appearance)
