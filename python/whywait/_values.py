"""The parts of the JSON report as objects. docs/report.schema.json describes each field."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Site:
    """A place in the code."""

    file: str | None
    line: int | None
    function: str | None

    def __str__(self) -> str:
        if self.file and self.line:
            return f"{self.file}:{self.line}"
        return self.file or self.function or "an unknown place"


@dataclass(frozen=True)
class Finding:
    """One problem. `json` has these fields and all the others."""

    cause: str
    severity: str
    message: str
    fix: str
    site: Site | None
    source: str | None
    api: str
    count: int
    blocked_ns: int
    saving_ns: int
    rank: int | None
    json: Json = field(repr=False, compare=False)


@dataclass(frozen=True)
class Steps:
    """The iterations of the program's main loop."""

    count: int
    median_ns: int
    p95_ns: int
    start_up_ns: int
    site: Site | None
    json: Json = field(repr=False, compare=False)


@dataclass(frozen=True)
class Idle:
    """A share of the GPU's idle time, and its cause."""

    cause: str
    ns: int
    site: Site | None


@dataclass(frozen=True)
class Budget:
    """What the GPU did during the judged span. Each instant counts once."""

    span_ns: int
    compute_ns: int
    transfer_ns: int
    communication_ns: int
    idle_ns: int
    idle: tuple[Idle, ...]
    unexplained_ns: int
    overhead_ns: int


def read_site(json: Json | None) -> Site | None:
    if not json:
        return None
    return Site(json["file"], json["line"], json["function"])


def read_finding(json: Json) -> Finding:
    return Finding(
        cause=json["cause"],
        severity=json["severity"],
        message=json["message"],
        fix=json["fix"],
        site=read_site(json["site"]),
        source=json.get("source"),
        api=json["api"],
        count=json["count"],
        blocked_ns=json["blocked_ns"],
        saving_ns=json["saving_ns"],
        rank=json.get("rank"),
        json=json,
    )


def read_steps(json: Json | None) -> Steps | None:
    if not json:
        return None
    return Steps(
        count=json["count"],
        median_ns=json["median_ns"],
        p95_ns=json["p95_ns"],
        start_up_ns=json["start_up_ns"],
        site=read_site(json["site"]),
        json=json,
    )


def read_budget(json: Json | None) -> Budget | None:
    if not json:
        return None
    return Budget(
        span_ns=json["span_ns"],
        compute_ns=json["compute_ns"],
        transfer_ns=json["transfer_ns"],
        communication_ns=json["communication_ns"],
        idle_ns=json["idle_ns"],
        idle=tuple(Idle(i["cause"], i["ns"], read_site(i["site"])) for i in json["idle"]),
        unexplained_ns=json["unexplained_ns"],
        overhead_ns=json["overhead_ns"],
    )
