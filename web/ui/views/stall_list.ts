// The single stalls of the selection, beside the chosen one's stack.
import type { Stall, Stalls } from "../answers";
import { div, Drawn, fill, h, span } from "../dom";
import { amount, count, counted, day, dotted, fineClock, matcher, SECOND } from "../format";
import type { Scene, View, Viewer } from "../scene";
import {
  causeText,
  kindName,
  lengthText,
  onlyStall,
  ownFunction,
  stallColour,
  stallKey,
  threadName,
} from "../stalls";
import { swatch } from "./canvas";
import { Pane } from "./pane";
import { StallChooser, stallCount, stallNotes } from "./stall_choice";
import { StallDetails } from "./stall_details";
import { type Column, nameColumn, Table } from "./table";

type Row = Stall & { name: string };

const text = (words: string): HTMLElement => h("span", { title: words }, words);

function columnsOf(rows: Row[]): Column<Row>[] {
  const longest = Math.max(...rows.map(({ duration_ns }) => duration_ns));
  const dayOf = (row?: Row): string => day((row?.start_ns ?? 0) / SECOND);
  const hasDays = dayOf(rows[0]) !== dayOf(rows.at(-1));
  return [
    {
      title: "Start",
      kind: hasDays ? "start dated" : "start",
      sort: "start",
      value: ({ start_ns }) => start_ns,
      cell: (row) => (hasDays ? `${dayOf(row)} ` : "") + fineClock(row.start_ns / SECOND),
    },
    {
      title: "Length",
      kind: "length",
      sort: "length",
      value: ({ duration_ns }) => duration_ns,
      cell: (row) => h("span", { class: "share", "--share": row.duration_ns / longest }, lengthText(row)),
    },
    { title: "Kind", kind: "kind", cell: (row) => [swatch(`var(--${stallColour(row)})`), kindName(row)] },
    { title: "Thread", kind: "words", cell: (row) => text(threadName(row)) },
    nameColumn("Function"),
    { title: "Waiting on", kind: "words", cell: (row) => text(causeText(row)) },
  ];
}

function whyNone(answer: Stalls): string[] {
  const parked = answer.parked_stalls_left_out;
  return [
    answer.profiles === 0 ? "Nothing was recorded in this range." : "",
    answer.stall_ns
      ? `A stall is a wait, or a burst on the CPU, of ${amount(answer.stall_ns, "nanoseconds")} or more.`
      : "",
    parked ? `Left out: ${counted(parked, "parked wait")}.` : "",
  ].filter(Boolean);
}

export class StallList implements View {
  private readonly drawn = new Drawn();
  private readonly chooser = new StallChooser(this.viewer, "stalls");
  private readonly size = span("hint");
  private readonly notes = div("notes");
  private readonly table = new Table<Row>("Stalls", {
    choose: (row, how): void => this.viewer.go({ stall: stallKey(row) }, how),
    open: (row): void => this.viewer.go({ ...onlyStall(row), view: "flame" }),
    key: stallKey,
    sort: (order): void => this.viewer.go({ order }),
  });
  private readonly pane = new Pane(this.viewer.go, "column", this.table.element);
  private readonly details = new StallDetails(this.viewer);
  readonly element = this.chooser.above(this.size, this.notes, this.pane, this.details);

  constructor(private readonly viewer: Viewer) {}

  show(scene: Scene): void {
    const { state } = scene;
    this.chooser.show(scene);
    this.details.show(this.chooser.chosen, scene);
    const answer = this.chooser.loader.value;
    if (answer?.stalls.length === 0) this.pane.say("No stalls", whyNone(answer));
    else this.pane.show(this.chooser.loader);
    const [search, sort] = [state.text("search"), state.text("order") || "-start"];
    if (this.drawn.isStale(answer, search, sort)) {
      const matches = matcher(search);
      const rows = (answer?.stalls ?? [])
        .filter((one) => !search || [...one.frames, threadName(one), causeText(one)].some(matches))
        .map((one) => ({ ...one, name: ownFunction(one) }));
      this.table.show({ columns: columnsOf(rows), rows, sort });
      fill(this.size, answer && dotted(stallCount(answer), search && `${count(rows.length)} match`));
      fill(this.notes, answer && stallNotes(answer).map((note) => span("warning", note)));
    }
    this.table.mark((row) => stallKey(row) === state.text("stall"));
  }
}
