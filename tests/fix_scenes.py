"""What the tests of --fix share, on the stand-in driver and on a GPU."""

import collections
import json
import os
import subprocess

# The scenes of scenes.c that run on either driver, and what must become of their waits. A reason
# stands for a kept wait.
SCENES = {
    "descriptors": {"removed"},
    "one_source": {"removed", "large"},
    "order_after_free": {"removed"},
    "order_in_new_stream": {"removed"},
    "order_before_download": {"removed"},
    "order_after_upload": {"removed"},
    "pinned": {"pinned"},
    "registered": {"pinned"},
    "managed": {"managed"},
    "host_function": {"host-function", "removed"},
    "printing": {"prints", "removed"},
    "pinned_given_back": {"removed"},
    "event_query": {"removed"},
    "stream_query": {"removed"},
    "free_memory": {"removed"},
    "bad_frees": {"removed"},
    "out_of_memory": {"removed"},
    "many_frees": {"removed", "limit"},
    "capture": {"capture", "removed"},
    "reset": {"removed"},
    "forking": {"removed"},
    "looked_up": {"removed"},
}

# The rules that the random programs lean on.
CHECKSUM_RULES = ["pinned", "managed", "host-function", "order", "finish"]

# Those that they lean on with `queued`; and the scenes of servers.c, each with its rule.
QUEUE_RULES = [
    "drain", "refusal", "setting", "bounds", "source", "adjacent", "event", "node-arguments",
    "finish", "clock", "thread-start", "one-stream", "same-stream", "pinned", "managed",
    "host-function", "queued-function", "included", "own-stream", "target", "answers",
]  # fmt: skip
SERVER_RULES = {
    "hopeless_allocation": "hopeless",
    "after_a_wait": "mark",
    "with_a_backlog": None,
    "released_by_a_thread": "threads",
    "released_by_a_timer": "notification",
    "released_in_a_region": "region",
    "with_a_full_stream": "overtake",
    "with_a_held_up_event": "query",
    "with_new_graphs": None,
    "while_giving_back": "hold",
}
ALL_FIXES = "free,upload,sync,launch"


def output(*command, env):
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **env},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    return done.returncode, done.stdout


def without_rule(build, rule):
    """The environment that loads the test build of the library, with one rule off.

    Work may then outlive its memory, which the stand-in keeps away from its own heap.
    """
    library = build / "tests/inject/fix/libwhywait-fix.so"
    return {
        "LD_PRELOAD": library.name,  # the path may hold spaces
        "LD_LIBRARY_PATH": f"{library.parent}:{os.environ.get('LD_LIBRARY_PATH', '')}",
        "WHYWAIT_FIX": "free,upload",
        "WHYWAIT_BREAK": rule,
        "STANDIN_QUARANTINE": "0" if rule == "none" else "1",
    }


def eagerly(build, rule="none"):
    """Likewise with all fixes. All that may be is queued, and the submit thread is always late."""
    return without_rule(build, rule) | {"WHYWAIT_FIX": ALL_FIXES, "WHYWAIT_EAGER": "1"}


def run_fixed(whywait, folder, *command, options=("--fix", "--no-record"), **how):
    """Returns the finished process and the report's section on --fix."""
    done = whywait("run", *options, "--json", "fixed.json", "--", *command, **how)
    return done, json.loads((folder / "fixed.json").read_text())["fix"]


def outcomes(section):
    counts = collections.Counter()
    for wait in section["waits"]:
        if wait["outcome"] != "paid":
            counts[wait["reason"] or wait["outcome"]] += wait["count"]
    return counts


def launches_in(timeline):
    """The site of each launch in order, the threads that made them, and the kernels' number."""
    slices = [e for e in json.loads(timeline.read_text())["traceEvents"] if e["ph"] == "X"]
    calls = sorted((e for e in slices if e["name"] == "cuLaunchKernel"), key=lambda e: e["ts"])
    kernels = sum(e["name"] == "fold" for e in slices)
    return [e["args"]["site"] for e in calls], len({e["tid"] for e in calls}), kernels
