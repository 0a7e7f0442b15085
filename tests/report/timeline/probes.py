"""Questions to an open page."""

import json


def bars(tab, name, run="view.chart.recorded", kind=""):
    return tab.run(
        f"barsWhere(view.chart, bar => labelOf(view.chart, bar).name === {json.dumps(name)}"
        f" && labelOf(view.chart, bar).kind.includes('{kind}'))"
        f".map(bar => ({{bar, start: {run}.bars.start[bar], end: {run}.bars.end[bar],"
        f" waited: waitedIn({run}, bar), link: view.chart.link[bar]}}))"
    )


def point_of(tab, bar):
    """Where a bar of the recorded run is in the window, just below its top edge."""
    return tab.run(
        f"((pane) => {{ const box = pane.boxOf(pane.scene, {bar});"
        " const at = pane.canvas.getBoundingClientRect();"
        " return [at.x + (box.left + box.right) / 2, at.y + box.top + 5]; })(view.panes[0])"
    )


def colour_at(tab, x, y, canvas="view.panes[0].canvas"):
    return tab.run(
        "((canvas, at) => '#' + [...copyOf(canvas).getContext('2d')"
        f".getImageData({x} - at.x, {y} - at.y, 1, 1).data].slice(0, 3)"
        ".map(part => part.toString(16).padStart(2, '0')).join(''))"
        f"({canvas}, {canvas}.getBoundingClientRect())"
    )


def point_on(tab, chart, step, y):
    """Where a step is in the window, on a chart of the summary, `y` pixels below its top."""
    tab.run(f"{chart}.canvas.scrollIntoView({{block: 'nearest'}})")
    at = tab.run(f"{chart}.canvas.getBoundingClientRect().toJSON()")
    return at["x"] + tab.run(f"{chart}.scale.x({step} + 0.5)"), at["y"] + y


def colour_on(tab, chart, step, y):
    return colour_at(tab, *point_on(tab, chart, step, y), f"{chart}.canvas")


def window(tab):
    return tab.run("[view.from, view.to]")
