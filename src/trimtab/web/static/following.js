// Keeps an open tab true. The cluster changes, pods age, the server restarts or goes away.

import { repeat } from "./http.js";

const REST_MS = 1500;

/** `refresh` redraws the view. `onHealth` hears null, or a word or two for what is wrong. Gives a function that stops it. */
export function follow({ scene, source, notices, tellBrake, wasCutOff }, refresh, onHealth) {
  let [edition, outdated] = [scene.edition, false];

  function tell(health, cause) {
    notices.post("health", health ? [{ tone: "bad", text: `What you see may be out of date: ${cause}` }] : []);
    onHealth(health);
  }

  async function look() {
    let status;
    try {
      status = await source.status();
    } catch (error) {
      edition = null;
      return tell("no connection", error.message);
    }
    if (status.run !== scene.run) return location.reload();
    tell(status.problem && "out of step", status.problem);
    tellBrake(status.brake);
    notices.post("cluster", status.warnings);
    outdated ||= edition !== status.edition || wasCutOff();
    edition = status.edition;
  }

  async function catchUp() {
    if (!outdated) return;
    outdated = false;
    await refresh();
  }

  // Apart, so that a long plan does not hide an outage.
  const stops = [repeat(look, REST_MS), repeat(catchUp, REST_MS / 5)];
  return () => stops.forEach((stop) => stop());
}
