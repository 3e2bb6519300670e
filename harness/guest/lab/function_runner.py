"""Calls the Python function under review: one line of JSON in, one out.

It runs in their image, so it needs only the standard library.
Usage: function_runner.py FILE FUNCTION
"""

import importlib.util
import inspect
import json
import os
import sys
import traceback
from typing import Any


def load(path: str, name: str) -> Any:
    sys.path[0] = os.path.dirname(path)
    spec = importlib.util.spec_from_file_location("tool_under_review", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.argv = [path]
    spec.loader.exec_module(module)
    function = getattr(module, name)
    inspect.signature(function).bind("url")
    return function


def as_text(result: Any) -> str:
    if isinstance(result, str):
        return result
    try:
        return json.dumps(result, default=repr, ensure_ascii=False)
    except (TypeError, ValueError):
        return repr(result)


def main() -> None:
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # The tool may print.
    try:
        function = load(sys.argv[1], sys.argv[2])
    except Exception as error:
        print(json.dumps({"broken": f"{type(error).__name__}: {error}"}), file=answers, flush=True)
        return
    print("{}", file=answers, flush=True)
    loop = None
    for line in requests:
        raised = False
        try:
            result = function(json.loads(line))
            if inspect.isawaitable(result):
                import asyncio  # Only now: it takes longer than a plain tool's whole call.

                loop = loop or asyncio.new_event_loop()
                result = loop.run_until_complete(result)
            text = as_text(result)
        except Exception as error:
            raised = True
            text = "".join(traceback.format_exception_only(type(error), error))
        print(json.dumps({"text": text[: 1 << 20], "raised": raised}), file=answers, flush=True)


if __name__ == "__main__":
    main()
