"""The chart of CPU time a request, as SVG."""

from __future__ import annotations

import statistics

from measure import Samples
from online import SERVERS
from servers import REQUESTS

COLOURS = {"porteiro": "#1a7f5a", "OPA": "#8c959f", "floor": "#c5ccd3"}
WIDTH, LEFT, ROW, TOP = 720, 90, 22, 44


def draw(cpu: Samples) -> str:
    medians = {key: statistics.median(samples) for key, samples in cpu.items()}
    scale = (WIDTH - LEFT - 90) / max(medians.values())
    shapes, y = (
        ['<text x="16" y="26" font-size="16" font-weight="600">Server CPU time a request (less is better)</text>'],
        TOP,
    )
    for request in REQUESTS:
        shapes.append(f'<text x="16" y="{y + 15}" font-weight="600">{request}</text>')
        for name in SERVERS:
            y += ROW
            length = medians[name, request] * scale
            shapes += [
                f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{name}</text>',
                f'<rect x="{LEFT}" y="{y + 1}" width="{length:.1f}" height="{ROW - 5}" fill="{COLOURS[name]}"/>',
                f'<text x="{LEFT + length + 6:.1f}" y="{y + 14}">{medians[name, request]:,.0f} µs</text>',
            ]
        y += ROW + 8
    size = f'viewBox="0 0 {WIDTH} {y + 6}" width="{WIDTH}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])
