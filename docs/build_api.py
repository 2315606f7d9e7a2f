"""Print the API reference, from the docstrings of the public names. Usage: python docs/build_api.py > docs/api.md"""

import inspect
import re
from functools import cached_property

from pacbayes import diagnostics, models, samplers


def entry(name: str, member: object, level: int) -> str:
    call = ""
    if callable(member) and not (inspect.isclass(member) and issubclass(member, Warning)):
        parameters = [
            parameter.replace(annotation=parameter.empty)
            for parameter in inspect.signature(member).parameters.values()
            if parameter.name != "self"
        ]
        call = re.sub(r"=\(SlabClass.*\)\)", "=...", str(inspect.Signature(parameters))[:-1]) + ")"
    return f"{'#' * level} {name}\n\n```text\n{name}{call}\n\n{inspect.getdoc(member)}\n```\n"


def methods(cls: type) -> dict[str, object]:
    """The documented methods and properties that pacbayes defines."""
    return {
        name: getattr(cls, name)
        for base in reversed(cls.__mro__)
        for name, member in vars(base).items()
        if base.__module__.startswith("pacbayes") and not name.startswith(("_", "set_", "tilt", "tabulate"))
        if (inspect.isroutine(member) or isinstance(member, property | cached_property)) and member.__doc__
        if not member.__doc__.startswith("Alias for field")
    }


print("# API reference\n\nThis page is built from the docstrings by `docs/build_api.py`.\n")
for package in (models, samplers, diagnostics):
    public = {name: member for name, member in sorted(vars(package).items()) if callable(member) and name[0] != "_"}
    print(f"## {package.__name__}\n\n" + ",\n".join(f"[`{name}`](#{name.lower()})" for name in public) + "\n")
    for name, member in public.items():
        print(entry(name, member, 3))
        for method, function in methods(member).items() if inspect.isclass(member) else ():
            print(entry(f"{name}.{method}", function, 4))
