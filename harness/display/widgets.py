"""A widget around a plain function."""

from collections.abc import Callable
from typing import Any

import ipywidgets

from harness.display.tables import shown


class Panel(ipywidgets.VBox):  # type: ignore[misc]
    def __repr__(self) -> str:
        return "[A widget appears here when you run this cell in JupyterLab.]"


def explore(function: Callable[..., Any], *, button: str = "", **controls: Any) -> Panel:
    """Call `function` with the controls' values: at each change, or when `button` is pressed.

    A control is text (a text box), a list (a menu) or (low, high, start) (a slider).
    """
    inputs = {name: _control(name, kind) for name, kind in controls.items()}
    output = ipywidgets.HTML()
    for name in ("jp-RenderedHTMLCommon", "tex2jax_ignore", "mathjax_ignore"):
        output.add_class(name)

    def update(_: object = None) -> None:
        run_button.disabled = True
        if button:
            output.value = "Running..."
        try:
            result = function(**{name: control.value for name, control in inputs.items()})
        except Exception as error:
            result = f"{type(error).__name__}: {error}"
        except KeyboardInterrupt:
            result = "Interrupted."
        finally:
            run_button.disabled = False
        output.value = f'<div style="line-height:1.5">{shown(result).markup}</div>'

    run_button = ipywidgets.Button(description=button, button_style="primary")
    run_button.on_click(update)
    if button:
        return Panel([*inputs.values(), run_button, output])
    for control in inputs.values():
        control.observe(update, "value")
    update()
    return Panel([*inputs.values(), output])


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
        return ipywidgets.Dropdown(options=kind, **appearance)
    return ipywidgets.Text(kind, **appearance)
