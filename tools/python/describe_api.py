"""Writes the package's _api.json: the C API as the compiler sees it, and the flags for modules.

Usage: describe_api.py OUTPUT COMPILER INCLUDE_FOLDERS NAME=FLAGS...   Lists have semicolons.
"""

import json
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

# The package itself cannot be imported until this script has run.
dwarf = runpy.run_path(str(Path(__file__).parent / "rk" / "_dwarf.py"))

SOURCE = """#include <rk/rk.h>
#include <rk/safetensors.h>
enum { MACRO_RK_NO_CONTROL = RK_NO_CONTROL };
"""


def main(output: str, compiler: str, folders: str, *flags: str) -> None:
    command = [compiler, *(f"-I{folder}" for folder in folders.split(";")), "-xc", "-"]
    headers = subprocess.check_output([*command, "-E"], input=SOURCE, text=True)
    functions = re.findall(r'visibility\("default"\)\)\)[^(;]*\b(rk_\w+)\(', headers)
    source = SOURCE + "".join(f"typedef __typeof__({name}) call_{name};\n" for name in functions)
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "api.so"
        command += ["-g", "-fno-eliminate-unused-debug-types", "-shared", "-o", str(library)]
        subprocess.run(command, input=source, text=True, check=True)
        with dwarf["open_types"](library) as types:
            structs = [name for name in types.typedefs if name.startswith("rk_")]
            api = {
                "structs": {name: types.named(name) for name in structs},
                "functions": {name: types.signature(f"call_{name}") for name in functions},
                "constants": {
                    name.removeprefix("MACRO_"): value for name, value in types.constants().items()
                },
                "flags": {
                    name: value.split(";")
                    for name, value in (setting.split("=", 1) for setting in flags)
                },
            }
    Path(output).write_text(json.dumps(api))


if __name__ == "__main__":
    main(*sys.argv[1:])
