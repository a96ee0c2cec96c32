import { App } from "./app";
import { Saved } from "./offline/saved";
import { unpack } from "./offline/snapshot";
import { Served } from "./served";

const snapshot = document.getElementById("snapshot")?.textContent;
new App(snapshot ? new Saved(unpack(snapshot)) : new Served()).start();
