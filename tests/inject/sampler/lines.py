"""Makes calls from code with awkward tables of lines, and notes where Python says they are."""

import sys

import gpu

places = []


def call(*_):
    caller = sys._getframe(1)
    places.append(f"{caller.f_code.co_filename}:{caller.f_lineno}")
    gpu.item()
    return True


FAR = "\n" * 300  # more lines than one entry of a table can skip
LONG = "x = 1; " * 200  # and more bytecode
SOURCE = f"""
call(){FAR}call()
{LONG}call()
call({FAR}call(),
     {" " * 200}call())
for _ in range(20):{FAR}    try:
        call(); raise KeyError
    except KeyError:
        call()
    finally:{FAR * 20}        call()
while not call():
    pass
"""

exec(compile(SOURCE, "made", "exec"))

# Each code object is freed, and the next is likely to take its place.
for number in range(50):
    exec(compile("\n" * number + "call()", "made", "exec"))
for number in range(10, 60):
    exec(compile("call()", f"made{number}", "exec"))

with open(sys.argv[1], "w") as file:
    file.write("\n".join(places))
