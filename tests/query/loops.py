"""Made-up training loops, to be compared."""

from made_up import MS, US, Program


def loop(step, steps=40, **options):
    """The recording of so many rounds of step(program, number)."""
    p = Program(**options)
    for number in range(steps):
        step(p, number)
    p.sync(at=99)
    return p.save()


def training(forward=6 * MS, backward=4 * MS, host=0, shift=0, texts=True, **options):
    """A step takes the sum of these times. `shift` moves all of its lines down."""

    def step(p, _):
        def line(number, text):
            return p.line(number + shift, text if texts else "")

        if host:
            p.compute(host, at=line(10, "batch = load()"))
        p.launch("forward", forward, at=line(11, "loss = model(batch)"))
        p.launch("backward", backward, at=line(12, "loss.backward()"))
        p.download(4, at=line(13, "log(loss.item())"))

    return loop(step, **options)


def timed(*lengths, steps=100):
    """Its steps take these times in turn, to the nanosecond."""

    def step(p, number):
        p.launch("prepare", 100 * US, at=4)
        p.launch("solve", lengths[number % len(lengths)] - 100 * US, at=5)

    return loop(step, steps)


def odd_program(ns):
    """Its file, kernel and line are full of what a terminal, Markdown or HTML would act on."""
    text = "a | b ``c`` <img src=x> @team \x1b[31m </style>&amp;"

    def step(p, _):
        p.launch("@team_#1", ns, at=p.line(4, text))
        p.download(4, at=p.line(4, text))

    return loop(step, source="<b>.cu")
