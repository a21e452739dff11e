"""Reports with long names and many columns, and the measurements that both browsers take of them."""

import re
import subprocess
from contextlib import chdir

import polars as pl
from click.testing import CliRunner

from lungrisk.cli import main

PRACTICES = [
    "Wolverhampton and South Staffordshire Medical Partnership, North",
    "Wolverhampton and South Staffordshire Medical Partnership, South",
    "WEST_MIDLANDS_COMMUNITY_WOMENS_AND_MENS_HEALTH_NETWORK_W04",
]
LONG_RULE = "the_wider_rule_of_the_west_midlands_programme: age >= 55 AND pack_years >= 15"
MANY_RULES = [f"-cwest_midlands_rule_from_{years}_pack_years: pack_years >= {years}" for years in range(10, 40, 3)]
GIVEN = ["--assume", "reference"]
SELECT = ["select", "gaps.csv", *GIVEN, "-c", "nhs_england", "--by", "practice,surgery", "-o", "now.csv"]
FIT = ["people.csv", *GIVEN, "--outcome", "lung_cancer"]
# Each ends with the option that takes the report's folder.
COMMANDS = {
    "select": [*SELECT, "--capacity", "40", "--chances", "--since", "before.csv", "--report"],
    "select_min_cell": [*SELECT, "--capacity", "40", "--chances", "--min-cell", "10", "--report"],
    "many_models": ["validate", *FIT, "-c", "uspstf2021", "-c", LONG_RULE, "-c", "nlst", "--by", "practice", "-o"],
    "many_rules": ["validate", *FIT, "-m", "plcom2012", *MANY_RULES, "--by", "practice", "-o"],
    "cohorts": ["validate", *FIT, "-m", "plcom2012,llpv2", "--cohort", "arm", "--min-cell", "10", "-o"],
    "no_outcome": ["validate", "gaps.csv", *GIVEN, "-m", "plcom2012", "-c", LONG_RULE, "--by", "practice", "-o"],
    "plan": ["plan", "people.csv", *GIVEN, "-c", LONG_RULE, "-c", "uspstf2021", "--match", "lcdrat", "--ages", "50-80",
             "--sweep", "lyfs_ct_basic=4,8,16", "--by", "practice", "-o"],
    "cox": ["develop", *FIT, "--recipe", "cox", "--predictors", "age,SQRT(pack_years),practice", "-m", "bach",
            "--id", "west_midlands_screening_model_of_2026", "--holdout", "0.25", "-o"],
    "canpredict": ["develop", "large.csv", *FIT[1:], "--recipe", "canpredict", "-m", "bach", "--holdout", "0.25", "-o"],
    "trees": ["develop", *FIT, "--recipe", "owl", "--no-tune", "-m", "bach", "--holdout", "0.25", "-o"],
    "recalibrate": ["recalibrate", *FIT, "-m", "plcom2012", "--level=slope", "--holdout=0.5", "--whole-cohort", "-o"],
}  # fmt: skip


def lungrisk(*arguments):
    done = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output


def write_cohorts(folder):
    with chdir(folder):
        lungrisk("simulate", "--preset=ukb", "-n4000", "--missing=none", "--hazard-scale=8", "-o", "people.csv")
        lungrisk("simulate", "--preset=qresearch", "-n8000", "--missing=none", "--hazard-scale=30", "-o", "large.csv")
        row = pl.int_range(pl.len())
        people = pl.read_csv("people.csv", infer_schema=False).with_columns(
            practice=(row % 3).replace_strict(dict(enumerate(PRACTICES))),
            surgery=pl.format("Surgery {}", row % 48),
            arm=(row % 2).replace_strict(dict(enumerate(PRACTICES[:2]))),
        )
        people.write_csv("people.csv")
        records = people.head(1500).select(pl.exclude("^lung_cancer.*$", "^.*(followup|death|died).*$"))
        records.head(1400).write_csv("earlier.csv")
        records.with_columns(
            pl.when(row % 4 > 0).then(pl.col("^(cigarettes_per_day|pack_years)$")).name.keep()
        ).write_csv("gaps.csv")
        lungrisk("select", "earlier.csv", *GIVEN, "-c", "uspstf2021", "-o", "before.csv")


def write_report(folder, kind):
    """The address of its page, which is written only once."""
    if not (folder / "before.csv").exists():
        write_cohorts(folder)
    page = folder / kind / "report.html"
    if not page.exists():
        with chdir(folder):
            lungrisk(*COMMANDS[kind], kind)
    return page.as_uri()


# Gives a sentence for each fault of the page on the screen.
SCREEN_FAULTS = """() => {
  const faults = [], width = document.documentElement.clientWidth;
  const all = (selector, root = document) =>
    [...root.querySelectorAll(selector)].filter(node => node.checkVisibility());
  const start = node => node.textContent.trim().slice(0, 50);
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  for (const node of all("caption, figcaption, h1, h2, h3, h4, p, dd, li, pre, footer")) {
    const text = document.createRange();
    text.selectNodeContents(node);
    if ([...text.getClientRects()].some(line => line.width && line.right > width + 2 && node.tagName != "PRE"))
      faults.push(`runs off the screen: ${start(node)}`);
  }
  for (const box of all("main *:not(svg, svg *)")) {
    const scrolls = getComputedStyle(box).overflowX == "auto" && box.scrollWidth > box.clientWidth;
    if (scrolls && box.getAttribute("tabindex") != "0") faults.push(`no key scrolls: ${start(box)}`);
  }
  for (const svg of all("figure svg")) {
    const frame = svg.getBoundingClientRect(), scale = frame.width / svg.viewBox.baseVal.width;
    const labels = all("text", svg).filter(start).map(node => {
      // A box holds the space between lines too: a fifth of it, on each side, has no ink.
      const {left, right, top, bottom, width, height} = node.getBoundingClientRect();
      const isUpright = Math.abs(node.getCTM().b) < 0.01;
      const [across, down] = isUpright ? [0.5, height / 5] : [width / 5, 0.5];
      const pixels = scale * parseFloat(getComputedStyle(node).fontSize);
      const ink = {left: left + across, right: right - across, top: top + down, bottom: bottom - down};
      return {text: start(node), pixels, ...ink};
    });
    if (labels.some(label => label.pixels < 9.5)) faults.push(`too small to read: ${labels[0].text}`);
    labels.forEach((label, index) => {
      if (label.left < frame.left || label.right > frame.right || label.top < frame.top || label.bottom > frame.bottom)
        faults.push(`clipped: ${label.text}`);
      for (const other of labels.slice(0, index))
        if (label.left < other.right && other.left < label.right &&
            label.top < other.bottom && other.top < label.bottom)
          faults.push(`overlap: ${label.text} | ${other.text}`);
    });
  }
  return faults;
}"""

# Writes a tiny word, out of the flow, at each place that matters on paper. Gives the pairs that must share a sheet.
MARK_PLACES = """() => {
  const pairs = [];
  let count = 0;
  const mark = (node, where = "afterbegin") => {
    const word = `zq${count++}qz`;
    const span = document.createElement("span");
    span.style.cssText = `display: inline-block; width: 0; font: 2px/0 Arial; white-space: nowrap`;
    span.dir = where == "afterbegin" ? "ltr" : "rtl";
    span.textContent = word;
    node.insertAdjacentElement(where, span);
    return word;
  };
  const markSvg = (svg, share) => {
    const text = document.createElementNS(svg.namespaceURI, "text");
    text.setAttribute("y", share * svg.viewBox.baseVal.height);
    text.setAttribute("font-size", 2);
    text.textContent = `zq${count++}qz`;
    return svg.appendChild(text).textContent;
  };
  const firstLine = node => {
    const inner = node.querySelector(".part svg") ?? node.querySelector("svg, tbody th, tbody td, li, dd");
    return inner?.tagName == "svg" ? markSvg(inner, 0.01) : mark(inner ?? node);
  };
  const start = node => node.textContent.trim().slice(0, 50);
  for (const heading of document.querySelectorAll("h2, h3, h4"))
    pairs.push([`parted from its section: ${start(heading)}`, mark(heading), firstLine(heading.nextElementSibling)]);
  for (const figure of document.querySelectorAll("figure")) {
    const caption = figure.querySelector("figcaption");
    const parts = [...figure.querySelectorAll(".part svg")];
    if (!parts.length) parts.push(figure.querySelector("svg"));
    for (const part of parts) pairs.push([`cut in two: ${start(caption)}`, markSvg(part, 0.01), markSvg(part, 0.99)]);
    pairs.push([`parted from its figure: ${start(caption)}`, markSvg(parts.at(-1), 0.99), mark(caption, "beforeend")]);
  }
  for (const table of document.querySelectorAll("table")) {
    const name = start(table);
    if (table.caption) pairs.push([`parted from its table: ${name}`, mark(table.caption), firstLine(table)]);
    const headings = [...table.tHead.rows[0].cells];
    pairs.push([`cut off at the side: ${name}`, mark(headings[0]), mark(headings.at(-1), "beforeend")]);
  }
  return pairs;
}"""


def paper_faults(pdf, pairs):
    """`pairs` is what MARK_PLACES gave before the page was printed."""
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    first_sheet = {}
    for number, sheet in enumerate(text.split("\f")):
        for word in re.findall(r"zq\d+qz", sheet):
            first_sheet.setdefault(word, number)
    return [
        fault
        for fault, above, below in pairs
        if above not in first_sheet or first_sheet[above] != first_sheet.get(below)
    ]
