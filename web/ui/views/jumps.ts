// The arrows in the assembly's margin.

const SVG = "http://www.w3.org/2000/svg";
const LANE = 7;
const MOST_LANES = 7;

/** From one row of the listing to another. */
interface Jump {
  from: number;
  to: number;
}

export class JumpArrows {
  readonly element = document.createElementNS(SVG, "svg");
  readonly width: number;
  private readonly paths = new Map<Jump, SVGPathElement>();

  /** Short jumps lie nearest the code. One that finds no free lane shares the outermost. */
  constructor(jumps: Jump[], rows: number, rowHeight: number) {
    const taken = new Uint8Array(rows);
    const laid = [...jumps]
      .sort((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from))
      .map((jump) => {
        const crossed = taken.subarray(Math.min(jump.from, jump.to), Math.max(jump.from, jump.to) + 1);
        const used = crossed.reduce((all, lanes) => all | lanes);
        let lane = 0;
        while (lane < MOST_LANES - 1 && used & (1 << lane)) ++lane;
        crossed.forEach((_, i) => (crossed[i]! |= 1 << lane));
        return { jump, lane };
      });
    this.width = 14 + LANE * laid.reduce((most, { lane }) => Math.max(most, lane + 1), 0);
    this.element.setAttribute("width", String(this.width));
    this.element.setAttribute("height", String(rows * rowHeight));
    for (const { jump, lane } of laid) {
      const [from, to, end] = [(jump.from + 0.5) * rowHeight, (jump.to + 0.5) * rowHeight, this.width - 2];
      const path = document.createElementNS(SVG, "path");
      path.setAttribute("d", `M${end} ${from}H${end - 9.5 - lane * LANE}V${to}H${end}m-4 -3l4 3l-4 3`);
      path.classList.toggle("back", jump.to <= jump.from);
      this.paths.set(jump, this.element.appendChild(path));
    }
  }

  /** Those that start or end in this row. */
  highlight(row: number): void {
    for (const [{ from, to }, path] of this.paths) path.classList.toggle("lit", from === row || to === row);
  }
}
