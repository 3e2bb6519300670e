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
        press.disabled = True
        output.value = "Running..." if button else output.value
        try:
            result = function(**{name: control.value for name, control in inputs.items()})
        except Exception as error:
            result = f"{type(error).__name__}: {error}"
        except KeyboardInterrupt:
            result = "Interrupted."
        finally:
            press.disabled = False
        output.value = f'<div style="line-height:1.5">{shown(result).markup}</div>'

    press = ipywidgets.Button(description=button, button_style="primary")
    press.on_click(update)
    if not button:
        for control in inputs.values():
            control.observe(update, "value")
        update()
    return Panel([*inputs.values(), *([press] if button else []), output])


def _control(name: str, kind: Any) -> Any:
    look = {"description": name.replace("_", " "), "style": {"description_width": "9em"}}
    wide = look | {"layout": {"width": "min(46em, 95%)"}}
    if isinstance(kind, tuple):
        return ipywidgets.IntSlider(kind[2], min=kind[0], max=kind[1], **wide)
    if isinstance(kind, list):
        return ipywidgets.Dropdown(options=kind, **wide)
    return ipywidgets.Text(kind, **wide)
